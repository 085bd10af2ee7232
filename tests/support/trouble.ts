/**
 * More trouble never improves a result. Each case starts from a server that fails, and adds trouble to a run in which
 * every role is a real process. tests/unit/blame.test.ts has the same law for many more cases, on literal records.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect } from "vitest";
import { recover } from "../../dist/controller/state/recovery.js";
import { newSigningKey } from "../../dist/evidence-schema/keys.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { judgeAbandoned } from "../../dist/tools/judge/abandoned.js";
import { folder, start } from "./cli.ts";
import { openLog } from "./log.ts";
import { commandFor, nodesBelow } from "./patched.ts";
import { rogue } from "./runs.ts";

const FAILURES = [
  { fault: "legacy-drops-event", rule: "LEGACY-EVENTS-001/resends-history" },
  { fault: "replay-drops-event", rule: "WS-REPLAY-001/replay-equals-history" },
  { fault: "title-not-saved", rule: "STORE-KILL-001/settings-survive" },
];

/** Of the server, in this other scenario. */
const NEIGHBOUR = "PAGE-PARAMS-001";
const SECOND_FAULTS = { none: "false", "hangs up": "request.socket.destroy()", crashes: "process.exit(1)" };

const PROGRAMS = { provider: "provider.mjs", judge: "judge.mjs", signer: "signer.mjs", server: "patched.mjs" };

const ACTIONS = [
  { kind: "request", method: "DELETE", path: "/api/conversations/none", headers: {} },
  { kind: "request", method: "GET", path: "/ready", headers: {}, heldFor: "restart" },
  { kind: "open", path: "/sockets/bash-events", headers: {} },
  { kind: "stream", method: "GET", path: "/ready", headers: { host: "other" }, format: "sse" },
  { kind: "request", method: "OPTIONS", path: "/ready", headers: {}, to: "second" },
  { kind: "peer", cue: "any-peer", peer: { kind: "receiver", otherwise: { held: true } } },
  { kind: "start-second" },
  { kind: "kill", which: "first" },
  { kind: "send", text: "{}" },
  { kind: "close" },
  { kind: "stall" },
  { kind: "script", cue: "cue", replies: [] },
  { kind: "release", cue: "{{session-key}}".repeat(13) },
  { kind: "knock", cue: "cue", path: "/", token: "token" },
  { kind: "read", path: "{{data}}/none" },
  { kind: "client", program: "" },
  { kind: "disk", full: true },
  { kind: "restart", whileDown: [{ kind: "plant", path: "{{data}}/conversations/none", text: "" }] },
  { kind: "end" },
  { kind: "end", label: "disturbed" },
];

const TROUBLES = [
  { leaves: true },
  ...["controller", ...Object.keys(PROGRAMS)].map((role) => ({ kills: role })),
  ...ACTIONS.map((action) => ({ sends: action })),
];

const circumstances = fc.record({
  failure: fc.constantFrom(...FAILURES),
  secondFault: fc.constantFrom(...Object.keys(SECOND_FAULTS)),
  /** Each action is held back for the next of these times, in turn. */
  delaysMs: fc.array(fc.constantFrom(0, 0, 0, 0, 0, 20, 150), { minLength: 1, maxLength: 7 }),
  /** The entry at which the early trouble comes. Late trouble comes in place of the failing scenario's last action. */
  entry: fc.integer({ min: 0, max: 120 }),
});

function serverWith(fault, secondFault) {
  const script = `const pass = http.Server.prototype.emit;
    http.Server.prototype.emit = function (name, request, ...rest) {
      return (request?.url?.includes("limit=101") && ${SECOND_FAULTS[secondFault]}) || pass.call(this, name, request, ...rest);
    }`;
  return `${commandFor(script)} ${fault}`;
}

function kill(role, controller) {
  const pids = role === "controller" ? [controller] : nodesBelow(controller, PROGRAMS[role]);
  for (const pid of pids) process.kill(pid, "SIGKILL");
}

/** Gives the run as the log has it, and whether its scenario had seen all of the failure before the trouble came. */
async function troubledRun(trouble, moment, { failure, secondFault, delaysMs, entry }) {
  const [scenario] = failure.rule.split("/");
  const home = folder();
  const ticket = join(folder(), "ticket.json");
  const flags = ["--only", scenario, "--only", NEIGHBOUR, "--no-sandbox", "--ticket", ticket];
  const controller = start(["prepare", "--command", serverWith(failure.fault, secondFault), ...flags], {
    env: { ASSAY_HOME: home },
  });
  await controller.says("assay verify ");

  let hasCome = false;
  let wasShown = false;
  const cause = (send, socket) => {
    if (hasCome) return;
    hasCome = true;
    if (trouble.leaves) socket.terminate();
    if (trouble.kills) kill(trouble.kills, controller.child.pid);
    if (trouble.sends) send({ scenario, label: "trouble", step: 999, ...trouble.sends });
  };
  let outbox = Promise.resolve();
  let count = 0;
  const meddle = (action, send, socket) => {
    const isLast = action.scenario === scenario && action.kind === "end" && action.label === "end";
    if (isLast && !hasCome) wasShown = true;
    if (isLast) cause(send, socket);
    const delayMs = delaysMs[count++ % delaysMs.length];
    outbox = outbox.then(() => setTimeout(delayMs)).then(() => send(action));
  };
  const afterEntry = ({ seq }, send, socket) => moment === "early" && seq >= entry && cause(send, socket);
  await rogue(meddle, builtInBundle(), afterEntry)(JSON.parse(readFileSync(ticket)));
  const { status } = await controller.done;

  process.env.ASSAY_HOME = home;
  await recover(home, newSigningKey(), { say: () => {}, judgeAbandoned });
  const { runs } = await openLog(home);
  return { status, logged: runs[0], hasCome, wasShown };
}

const CASES = ["early", "late"].flatMap((moment) => TROUBLES.map((trouble) => ({ moment, trouble })));
const DRAWN = fc.sample(circumstances, { seed: 15, numRuns: CASES.length });

/** Each trouble once, at this moment, in circumstances that are drawn at random. */
export function casesAt(moment) {
  return CASES.map((each, index) => ({ ...each, ...DRAWN[index] }))
    .filter((each) => each.moment === moment)
    .map((each) => [JSON.stringify(each), each]);
}

export async function expectNoImprovement({ trouble, moment, ...drawn }) {
  const { status, logged, hasCome, wasShown } = await troubledRun(trouble, moment, drawn);
  expect(hasCome).toBe(true);
  expect(status).not.toBe(0);
  expect(logged.state).not.toBe("unfinished");
  expect(logged.ended?.result).not.toBe("pass");
  if (moment === "late") expect(wasShown).toBe(true);
  if (wasShown) expect(logged.failed).toContain(drawn.failure.rule);
}
