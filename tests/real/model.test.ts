/** Written sequences on broken reference servers: each fault must get its own cause, and no other. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { explorer } from "../../dist/tools/explore/agent-server.js";
import { playsIn } from "../../dist/tools/explore/plays.js";
import { folder, REFERENCE, rules, write } from "../support/cli.ts";
import { runHere } from "../support/runs.ts";

const [text, command] = ["text", "command"].map((answer) => ({ do: "ask", answer }));
const strict = { do: "policy", confirm: true };

/** The reference server, with each match in its code replaced. */
function rewritten(pattern, replacement) {
  const [root, code] = [folder(), readFileSync(REFERENCE, "utf8")];
  expect(code).toMatch(pattern);
  write(join(root, "main.mjs"), code.replace(pattern, replacement));
  return { candidate: { kind: "reference", folder: root, faults: [] } };
}

test.for([
  [
    "a command that runs twice is not put down to a lost policy",
    [strict, "restart", command, "accept"],
    () => ({ faults: ["accepted-runs-twice"] }),
    ["needs-consent"],
  ],
  [
    "a lost policy is",
    [strict, "restart", command],
    () => ({ faults: ["restart-forgets-policy"] }),
    ["later-policy-survives"],
  ],
  [
    "a second prompt after a restart is the known fault",
    ["pause", text, "restart", text],
    () => ({ faults: ["restart-repeats-prompt"] }),
    ["prompt-stays-single"],
  ],
  ["one before it is not", ["pause", text], () => ({ faults: ["prompt-repeated"] }), ["request-well-formed"]],
  [
    "a command whose call a restart drops is the known fault",
    [strict, command, "restart", "accept"],
    () => ({ faults: ["restart-drops-waiting-call"] }),
    ["waiting-call-survives"],
  ],
  [
    "a message between a call and its result is the known fault",
    [strict, command, "note", "accept"],
    () => ({ faults: ["message-splits-call"] }),
    ["result-follows-call"],
  ],
  [
    "a change of model that a kill loses with its call is the known fault",
    [{ ...text, held: true }, "switch", "restart", text],
    () => ({ faults: ["switch-saved-after-run"] }),
    ["late-switch-survives"],
  ],
  [
    "one that is lost after its call is not",
    [{ ...text, held: true }, "switch", "release", "restart", text],
    () => ({ faults: ["switch-not-saved"] }),
    ["request-uses-model"],
  ],
  [
    "a posted secret that a fork lacks is the known fault",
    ["secret", "fork", { ...command, chat: 1 }],
    () => ({ faults: ["fork-loses-secrets"] }),
    ["fork-keeps-posted-secret"],
  ],
  [
    "one that a fork lacks although it was posted to the fork is not",
    ["fork", { do: "secret", chat: 1 }, { ...command, chat: 1 }],
    () => ({ faults: ["secret-not-delivered"] }),
    ["secret-reaches-command"],
  ],
  ["one answer is no reason to be stuck", [text], () => rewritten(/"finished"/g, '"stuck"'), ["status-allowed"]],
  [
    "a malformed model call is one failure",
    [command],
    () => rewritten(/arguments: usable \? call\.arguments : "\{\}"/, "arguments: {}"),
    ["well-formed"],
  ],
  [
    "a delete must be acknowledged",
    ["delete"],
    () => rewritten(/(deleted\.push\(conversation\);\s+)return DONE;/, '$1throw new Error("no");'),
    ["step-acknowledged"],
  ],
  [
    "a socket is held against the history before a delete",
    [text, { do: "connect", socket: "session", after: -1 }, "delete"],
    () => ({ faults: ["replay-alters-event"] }),
    ["socket-equals-history"],
  ],
])("%s", async ([, steps, broken, causes]) => {
  const bundle = explorer().bundleOf([{ steps: steps.map((step) => (step.do ? step : { do: step })) }]);
  const { verdict } = await runHere({ bundle, only: [], settings: { deadlines: { wait: 6 } }, ...broken() });
  const unwell = rules(verdict).filter(({ result }) => result !== "pass");
  expect(unwell.map(({ id, result }) => `${id} ${result}`)).toEqual(causes.map((cause) => `EXPLORE-1/${cause} fail`));
});

test.for([
  ["completes: 500 to POST /api/conversations", undefined, () => ({ faults: ["create-fails"] })],
  ["status-allowed: after ask the status finished, not stuck", 2, () => rewritten(/"finished"/g, '"stuck"')],
])(
  "the cause `%s` and its step are read from the record, whatever the message says",
  async ([cause, lastStep, broken]) => {
    const sequence = { steps: [{ do: "title" }, text, { do: "title" }] };
    const { verdict, evidence } = await runHere({ bundle: explorer().bundleOf([sequence]), only: [], ...broken() });
    const failed = rules(verdict).filter(({ result }) => result === "fail");
    const reworded = failed.map((rule) => ({ ...rule, expected: "?", found: "?", reason: "?" }));
    const { failures } = explorer().interpret(sequence, (await playsIn(evidence)).get("EXPLORE-1"), reworded);
    expect(failures).toMatchObject([{ cause, lastStep }]);
  },
);
