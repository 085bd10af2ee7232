/** However a run ends, it leaves no process, and a true trace. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { newSigningKey } from "../../dist/evidence-schema/keys.js";
import {
  assay,
  descendants,
  expectBlocked,
  expectPass,
  folder,
  judged,
  living,
  predicateOf,
  QUICK,
  SERVE,
  start,
  write,
} from "../support/cli.ts";
import { openLog } from "../support/log.ts";

const bare = (command) => ["run", "--no-sandbox", "--command", command, "--only", "WS-RE*", "--out", "out", "--json"];
const pidsIn = (path) => readFileSync(path, "utf8").trim().split("\n").map(Number);

test.for([
  ["Starting the server", "SIGINT", "sleep 60"],
  ["Playing", "SIGTERM", `exec ${SERVE} error-swallowed`],
  ["Killing the server", "SIGINT", `[ -e once ] && sleep 60; touch once; exec ${SERVE}`],
])("at '%s', %s leaves no process, and evidence that is blocked", async ([stage, signal, command]) => {
  const run = start(bare(command));
  await run.says(stage);
  const started = descendants(run.child.pid);
  // To the whole group and twice, as from an impatient user at a terminal.
  process.kill(-run.child.pid, signal);
  run.child.kill(signal);
  const ended = await run.done;
  expect(started.length).toBeGreaterThan(1);
  expect(living(started)).toEqual([]);
  expectBlocked(ended, "interrupted", new RegExp(signal));
  expectBlocked(await judged(join(run.cwd, "out")), "interrupted");
});

test("a restart kills the whole tree, even a child that ignores SIGTERM", async () => {
  const child = `sh -c 'trap "" TERM; echo $$ >>children; exec sleep 600' &`;
  const check = "for pid in $(cat children); do ps -o stat= -p $pid | grep -v Z && exit 9; done;";
  const run = await assay(bare(`touch children; ${check} ${child} exec ${SERVE}`));
  expectPass(run);
  const children = pidsIn(join(run.cwd, "children"));
  expect([children.length, living(children)]).toEqual([2, []]);
});

test("the next start removes what a crashed run left, and nothing of one that is under way", async () => {
  const env = { ASSAY_HOME: folder() };
  const waiting = bare("echo $$ >pid; echo up >$HOME/file; exec sleep 600");
  const [crashed, other] = [start(waiting, { env }), start(waiting, { env })];
  const pidOf = async ({ cwd }) => {
    await expect.poll(() => pidsIn(join(cwd, "pid"))[0], { timeout: 30_000 }).toBeGreaterThan(0);
    return pidsIn(join(cwd, "pid"))[0];
  };
  const servers = [await pidOf(crashed), await pidOf(other)];
  crashed.child.kill("SIGKILL");
  await crashed.done;
  const cut = await judged(join(crashed.cwd, "out"));
  expectBlocked(cut, "proof-missing", /seal/);
  expect(cut.json.stages).toEqual([{ stage: "start", outcome: "unknown" }]);

  expectPass(await assay(["run", "--json", ...QUICK], { env }));
  const { runs } = (await assay(["runs", "--json"], { env })).json;
  const states = Object.fromEntries(
    runs.map(({ state, storage, evidence }) => [state, [storage !== null, evidence !== null]]),
  );
  // Without /proc, the processes of a crashed run cannot be found.
  expect(living(servers)).toEqual(existsSync("/proc/self") ? [servers[1]] : servers);
  expect(states).toEqual({ abandoned: [false, true], unfinished: [true, false], ended: [false, true] });
  other.child.kill("SIGINT");
  expectBlocked(await other.done, "interrupted");
});

test("a failed run keeps its storage until it is released, and its attempt for good", async () => {
  const env = { ASSAY_HOME: folder() };
  const { json } = await assay(["run", "--fault", "legacy-reordered", "--json", ...QUICK], { env });
  expect(readdirSync(join(json.storage, "server-1/conversations"))).toHaveLength(1);
  expect((await assay(["runs", "release", "../home"], { env })).status).toBe(64);
  expect((await assay(["runs", "release", json.run], { env })).stdout).toContain("1 run");
  expect(existsSync(json.storage)).toBe(false);
  const { stdout } = await assay(["runs"], { env });
  expect(stdout).toContain(
    `${json.run}  fail        reference legacy-reordered, only some scenarios, self-approved\n    failed: LEGACY-EVENTS-001/resends-history\n1 attempt`,
  );
});

test("controllers can share a log, and a changed or missing entry shows", async () => {
  const home = folder();
  const log = new AttemptLog(home);
  const append = (run) => log.append({ run, approval: sha256("") }, { kind: "abandoned" }, newSigningKey());
  await Promise.all(["a", "b", "c", "d", "e"].map(append));
  expect(log.entries().map(({ envelope }) => predicateOf(envelope).index)).toEqual([0, 1, 2, 3, 4]);
  expect((await openLog(home)).flaws).toEqual([]);

  rmSync(join(home, "attempts/00000001.dsse.json"));
  write(join(home, "attempts/00000004.dsse.json"), "{}");
  const listed = await assay(["runs", "--json"], { env: { ASSAY_HOME: home } });
  expect(listed.status).toBe(2);
  expect(listed.json.blockers.map(({ code, reason }) => `${code} ${/\d{8}/.exec(reason)}`)).toEqual([
    "log-invalid 00000002",
    "log-invalid 00000004",
  ]);
});
