import {
  all,
  broken,
  clip,
  each,
  edit,
  type Finding,
  HOLDS,
  proof,
  type Reply,
  type Rule,
  rule,
} from "../../kit/index.ts";
import { reachedLastStep } from "../common/last-step.ts";
import type { Operation } from "./document.ts";
import { KNOWN_FAULTS, KNOWN_LABELS, type KnownFault } from "./known-faults.ts";

/** The recipe turns the editor off, and the server documents this status for that. */
function saysEditorIsOff({ label, status }: Reply): boolean {
  return status === 503 && label.includes("/vscode/url:");
}

function isNoServerError(reply: Reply): Finding {
  const { label, status, body, seq } = reply;
  if (status < 500 || saysEditorIsOff(reply)) return HOLDS;
  return broken(`no server error to "${label}"`, `${status} ${clip(body.text)}`, seq);
}

/** It takes the place of the common rule with this name. */
const noOtherServerError: Rule = rule({
  name: "no-server-error",
  promise:
    "No value at or past a bound of the pinned schema gets a 5xx, but for the values that have a rule of their own",
  symptom: "A request with a value at or past a bound of the API's schema got a 5xx",
  severity: "low",
  wrongCases: [edit.status("*: empty", 500), edit.status("*: mistyped", 503)],
  check(record) {
    const replies = record.entries.filter((entry) => entry.kind === "reply");
    const probed = replies.filter(({ label }) => label.includes(": "));
    const someGot = (wanted: number): boolean => probed.some(({ status }) => status === wanted);
    return all(
      each(replies, (reply) => (KNOWN_LABELS.has(reply.label) ? HOLDS : isNoServerError(reply))),
      reachedLastStep(record),
      proof("a probe that is served, and one that is refused with 422", someGot(200) && someGot(422)),
    );
  },
});

function ruleFor({ name, input, labels, release }: KnownFault): Rule {
  return rule({
    name,
    promise: `A request with ${input} gets no 5xx`,
    symptom: `A request with ${input} got a 5xx`,
    severity: "low",
    status: "proposed",
    ...(release ? { wrongCases: [{ release }] } : { goodCase: labels.map((label) => edit.status(label, 422)) }),
    check: (record) => each(labels, (label) => isNoServerError(record.reply(label))),
  });
}

/** The rules of a scenario that probes these operations. */
export function rulesFor(operations: readonly Operation[]): Rule[] {
  const isProbed = (label: string): boolean => operations.some(({ name }) => label.startsWith(`${name}: `));
  const faults = KNOWN_FAULTS.map((fault) => ({ ...fault, labels: fault.labels.filter(isProbed) }));
  return [noOtherServerError, ...faults.filter(({ labels }) => labels.length > 0).map(ruleFor)];
}
