// Runs each known fault of a real release against the rule that must catch it, and against a release that is right.
// Where no release is right, the reference server is. It takes about a quarter of an hour once the releases are cached.
import { spawnSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const TODAY = "1.58.2 --latest-dependencies";

// The rule, what its failure must say, the wrong releases, and the right ones.
const TABLE = [
  ["WS-REPLAY-001/live-order", /seq 1, got 2/, ["1.53.0", "1.57.0"], ["1.58.2"]],
  ["WS-SIZE-001/later-events-reachable", /close 1013/, ["1.58.2"], ["reference"]],
  ["WS-DELETE-001/closes-on-delete", /open and silent/, ["1.58.2"], ["reference"]],
  ["LEGACY-STALL-001/connected-client-goes-on", /on the socket "steady", got no such frame/, ["1.21.1"], ["1.58.2"]],
  ["LEGACY-STALL-001/pause-is-answered", /got null/, ["1.58.2"], ["reference"]],
  ["PAGE-PARAMS-001/bad-query-refused", /limit=101", got 500/, ["1.43.1"], ["1.53.0"]],
  ["STORE-KILL-001/conversations-survive", /got 404/, ["1.21.1"], ["1.23.0"]],
  ["STORE-KILL-002/goes-on", /without a call/, ["1.43.1"], ["1.53.0"]],
  ["STORE-OLD-001/model-gets-old-history", /old-question/, ["1.34.0"], ["1.43.1"]],
  ["STORE-DAMAGE-001/only-that-event-lost", /got (404|500)/, ["1.34.0", "1.58.2"], ["reference"]],
  ["RUN-LATE-001/during-model-call", /got none/, ["1.43.1"], ["1.53.0"]],
  ["RUN-LIMIT-001/limit-holds", /in flight/, ["1.43.1"], ["1.53.0"]],
  ["RUN-STALL-001/others-run", /beside a model call/, ["1.34.0"], ["1.43.1"]],
  ["CANCEL-PAUSE-001/says-paused", /got "running"/, ["1.43.1", "1.58.2"], ["reference"]],
  ["CONFIRM-PATHS-001/message-is-no-consent", /by-post/, ["1.43.1", "1.58.2"], ["reference"]],
  ["SECRET-LEAK-001/not-sent-to-model", /marker-filed/, ["1.34.0"], ["1.43.1"]],
  ["SECRET-RESTART-001/posted-survives", /got ""/, ["1.43.1", "1.58.2"], ["reference"]],
  ["STREAM-PARITY-001/side-question-works", /got 500/, ["1.29.0"], ["1.34.0"]],
  ["STREAM-LEGACY-001/retry-can-be-told", /one two one two/, ["1.43.1", "1.58.2"], ["reference"]],
  ["PROVIDER-MALFORMED-001/requests-well-formed", /arguments that are JSON/, ["1.23.0"], ["1.29.0"]],
  ["AUTH-INIT-001/late-keys-hold", /got 200/, ["1.29.0"], ["1.34.0"]],
  ["FORK-ABILITY-001/keeps-model-key", /no call/, ["1.43.1", "1.58.2"], ["1.34.0"]],
  ["CLIENT-PYTHON-002/understands-events", /no error in the client/, ["1.34.0", "1.58.2"], ["1.29.0"]],
  ["SERVER-DEFAULTS-002/stays-alive", /none, at both failures/, ["1.43.1", "1.53.0"], ["1.58.2"]],
  ["BASH-SCOPE-001/needs-conversation", /to "/, ["1.53.0"], ["1.58.2"]],
  ["BASH-LARGE-001/whole-result", /the result/, ["1.53.0"], ["1.58.2"]],
  ["LEGACY-EVENTS-001/completes", /got 500/, [TODAY], ["1.58.2"]],
];

const assay = fileURLToPath(new URL("../dist/bin/assay.js", import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), "assay-known-faults-"));
const named = process.argv.slice(2);
const candidates = named.length > 0 ? named : new Set(TABLE.flatMap(([, , wrong, right]) => [...wrong, ...right]));

for (const candidate of candidates) {
  const rows = TABLE.filter(([, , wrong, right]) => [...wrong, ...right].includes(candidate));
  const flags = [
    ...(candidate === "reference" ? [] : ["--release", ...candidate.split(" ")]),
    ...rows.flatMap(([id]) => ["--only", id.split("/")[0]]),
  ];
  const env = { ...process.env, ASSAY_HOME: join(cwd, "home") };
  const verdict = JSON.parse(
    spawnSync(process.execPath, [assay, "run", ...flags, "--json"], { cwd, env, encoding: "utf8" }).stdout,
  );
  for (const [id, reason, wrong] of rows) {
    const rule = verdict.scenarios.flatMap(({ rules }) => rules).find((each) => each.id === id);
    const ok = wrong.includes(candidate)
      ? rule?.result === "fail" && reason.test(rule.reason)
      : rule?.result === "pass";
    const said = rule ? `${rule.result} ${rule.reason ?? ""}` : verdict.blockers[0].reason;
    console.log(`${ok ? "ok    " : "MISSED"} ${candidate.padEnd(9)} ${id}: ${said.slice(0, 150)}`);
    if (!ok) process.exitCode = 1;
  }
}
console.log(`The evidence is in ${cwd}.`);
