import {
  all,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { endOf } from "../checks.ts";
import { type Chat, get } from "../client.ts";
import { mark, modelGets, modelGot, requestsOf } from "../plugin/checks.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation, Success } from "../schemas.ts";
import { answering, commands, startWithHooks } from "./hooks.ts";

const FORBIDDEN = "the forbidden message";
const GUARD = `case "$(cat)" in *forbidden*) exit 2;; esac`;
const ADVICE = answering({ additionalContext: "Today is Monday." });

/** Starts a conversation with these hooks, and asks it to run on a message that the guard blocks. */
async function sendForbidden(stage: Stage, name: string, hooks: readonly string[]): Promise<Chat> {
  const chat = await startWithHooks(stage, { user_prompt_submit: [commands(hooks)] }, { name });
  const cue = await chat.script(name, inText);
  await stage.json(name, chat.messageRequest(`${cue} ${mark(FORBIDDEN)}`, true), 200, Success);
  const isOver = ({ execution_status: status }: Conversation): boolean => !["idle", "running"].includes(status);
  await stage.poll(`${name}:status`, get(chat.path), Conversation, "the end of the run", isOver);
  return chat;
}

function startedNoCall(record: Observed, turn: string): Finding {
  const calls = requestsOf(record, turn);
  const at = calls[0]?.at ?? endOf(record);
  return all(equal("as the number of model calls for a blocked message", { value: calls.length, at }, 0), () =>
    proof("a model call for a message that the hook let through", requestsOf(record, "next").length > 0),
  );
}

export const hookMessage: Scenario = realScenario({
  id: "HOOK-MESSAGE-001",
  title: "A hook keeps a user's message from the model",
  scope: "One blocked message and the turn after it, and a blocked message to which another hook adds context.",

  async drive(stage) {
    const chat = await sendForbidden(stage, "guarded", [GUARD]);
    await sendForbidden(stage, "advised", [ADVICE, GUARD]);
    await chat.turn("next", inText);
  },

  rules: [
    rule({
      name: "blocks",
      promise: "A message that a hook blocks starts no model call, and the next message does",
      symptom: "A message that a hook had blocked started a model call, or the next message started none",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.field("guarded:status", "execution_status", "error")],
      check(record) {
        const { value, at } = record.body("guarded:status", Conversation);
        const status = equal("after a blocked message the status", { value: value.execution_status, at }, "finished");
        return all(status, () => startedNoCall(record, "guarded"));
      },
    }),
    rule({
      name: "blocks-with-context",
      promise: "A message that a hook blocks starts no model call, even if another hook adds context to the message",
      symptom: "A message that one hook had blocked started a model call when another hook added context to it",
      severity: "critical",
      basis: "docs",
      status: "proposed",
      goodCase: edit.drop("advised", { kind: "model-call" }),
      check: (record) => startedNoCall(record, "advised"),
    }),
    rule({
      name: "stays-blocked",
      promise: "A message that a hook has blocked does not reach the model with the next message",
      symptom: "A message that a hook had blocked reached the model with the next message",
      severity: "critical",
      status: "proposed",
      goodCase: modelGets("next", FORBIDDEN),
      check: (record) => modelGot(record, "next", [], [FORBIDDEN]),
    }),
  ],
});
