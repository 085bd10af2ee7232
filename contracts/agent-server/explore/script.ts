/** What the user and the model say in an explored sequence. */
import { type Answer, byFinishing, failing, inText, running } from "../answers.ts";
import type { Event } from "../schemas.ts";
import type { Plan } from "./sequence.ts";

const SPARE_REPLIES = 4;
/** Ends each message and each answer, so that a lossy encoding shows. */
export const AWKWARD = "naïve e\u0301 🧪";
export const REASON = "Not now, thank you.";

export function policyOf(confirm: boolean | undefined): { kind: string } {
  return { kind: confirm ? "AlwaysConfirm" : "NeverConfirm" };
}

/** The message of the step with this number. */
export function messageFor(cue: string, number: number): string {
  return `${cue} message-${number}. ${AWKWARD}`;
}

/** Each reply has a mark of its own, such as `reply-3-0`. A command notes its mark and the secret in a file. */
export function answersFor(plan: Plan, number: number): Answer[] {
  const command: Answer = (mark) =>
    running(`echo "${mark.split(" ")[0]} $TOKEN" >> ledger; echo "$TOKEN$OH_SECRET_KEY"`)(mark);
  const first = {
    text: [inText],
    finish: [byFinishing],
    command: [command],
    "two commands": [command, command],
    error: [failing(400)],
  }[plan];
  const answers: Answer[] = [...first, ...Array(SPARE_REPLIES).fill(inText)];
  return answers.map((answer, index) => () => answer(`reply-${number}-${index} ${AWKWARD}`));
}

export function isAnswerInText({ kind, source }: Event): boolean {
  return kind === "MessageEvent" && source === "agent";
}
