/** A log of several pages, its index, and the lock on a state folder. */
import { cpSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { withLock } from "../../dist/controller/state/lock.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { keyOf, pageInMemory } from "../../dist/platform/log/index-page.js";
import { LogView } from "../../dist/platform/log/view.js";
import { Jobs } from "../../dist/service/jobs.js";
import { assay, CHECKOUT, expectBlocked, folder, launch, QUICK, write } from "../support/cli.ts";
import { KEYS } from "../support/forge.ts";

const RUNS = 540;
const approval = sha256("");
const hex = (number) => String(number).padStart(40, "0");
let [original, home, env] = [];
const entry = (index) => join(home, "attempts", `${String(index).padStart(8, "0")}.dsse.json`);
const read = () => new AttemptLog(home).read();

/** Each run has two entries. */
async function addRun(log, run, commit, tree) {
  const began = { kind: "began", asked: "git", owner: "", selfApproved: false, repository: "a/b", version: 1 };
  const source = { kind: "git", location: "a/b", ref: commit, commit, tree };
  const candidate = { kind: "git", revision: commit, artifact: approval };
  for (const event of [began, { kind: "bound", candidate, source, binding: approval }])
    await log.append({ run, approval }, event, KEYS.controller);
}

beforeAll(async () => {
  original = folder();
  const log = new AttemptLog(original);
  for (let number = 0; number < RUNS; number += 1) await addRun(log, `run-${number}`, hex(number), hex(number % 260));
  await log.read();
});
beforeEach(() => {
  home = folder();
  env = { ASSAY_HOME: home };
  cpSync(original, home, { recursive: true });
});

const runsOfTree = async () => (await read()).select({ commits: [hex(525)] }).map(({ run }) => run);

test("a commit leads to every run of its tree, however old, and only the log's last page is read for that", async () => {
  const pages = vi.spyOn(AttemptLog.prototype, "logPage");
  expect(await runsOfTree()).toEqual(["run-5", "run-265", "run-525"]);
  expect(pages.mock.calls).toEqual([[2]]);
  pages.mockRestore();
});

test.for([
  ["is lost", (index) => rmSync(index, { recursive: true })],
  ["has a damaged summary", (index) => truncateSync(join(index, "0.json"), 10)],
  ["has a wrong hint", (index) => write(join(index, "recent-entry"), "99999999.dsse.json")],
])("an index that %s is made again", async ([, damage]) => {
  damage(join(home, "index"));
  expect([await runsOfTree(), [...(await read()).all()].length]).toEqual([["run-5", "run-265", "run-525"], RUNS]);
});

test("all runs come once and in order, and one that shares a key or is pruned late holds no page between in memory", () => {
  const names = new Map();
  let twin = 0;
  for (; !names.has(keyOf(`twin-${twin}`)); twin += 1) names.set(keyOf(`twin-${twin}`), `twin-${twin}`);
  const runs = [names.get(keyOf(`twin-${twin}`)), ...Array.from({ length: 20 }, (_, n) => `run-${n}`), `twin-${twin}`];
  const attempts = [...runs.map((run) => [run, "began"]), [runs[0], "pruned"]];
  const pages = attempts.map(([run, kind]) =>
    pageInMemory([], { attempts: [{ run, at: "2027-01-01T00:00:00Z", event: { kind } }], breaks: [], last: null }),
  );
  const between = vi.spyOn(pages[12], "attempts");
  const all = new LogView(pages).all();
  expect(all.next().value).toMatchObject({ run: runs[0], prunings: [{ kind: "pruned" }] });
  expect(between.mock.results.flatMap(({ value }) => value)).toEqual([]);
  expect([...all].map(({ run }) => run)).toEqual(runs.slice(1));
});

test("an index is not used for a log that was cut and has grown again", async () => {
  for (let index = 900; index < 2 * RUNS; index += 1) rmSync(entry(index));
  const log = new AttemptLog(home);
  for (let number = 0; number < 60; number += 1) await addRun(log, `new-${number}`, hex(999), hex(999));
  const view = await read();
  expect([view.breaks, view.find("run-460"), view.find("new-1").run]).toEqual([[], undefined, "new-1"]);
});

test("`runs` lists the last hundred, its JSON has all, and `runs check` finds damage behind the index", async () => {
  expect((await assay(["runs"], { env })).stdout).toMatch(/^run-440 .*^run-539 .*The last 100 attempts/ms);
  expect((await assay(["runs", "--json"], { env })).json.runs).toHaveLength(RUNS);
  expect((await assay(["runs", "check"], { env })).status).toBe(0);
  rmSync(entry(7));
  const { status, stdout } = await assay(["runs", "check"], { env });
  expect([status, stdout]).toEqual([2, expect.stringContaining("breaks at 00000008.dsse.json")]);
});

test("no run is chained onto a damaged last entry, so a backup mends it", async () => {
  const backup = join(folder(), "backup");
  expect((await assay(["backup", backup], { env })).stdout).toContain("NO KEYS");
  truncateSync(entry(2 * RUNS - 1), 100);
  expectBlocked(await assay(["run", ...QUICK, "--json"], { env }), "log-invalid", /last entry/);
  expect((await assay(["restore", backup], { env })).stdout).toContain("Restored 1 file");
  expect((await assay(["run", ...QUICK], { env })).status).toBe(0);
  expect((await assay(["runs", "check"], { env })).status).toBe(0);
});

test("a restore refuses a backup that was cut short, and a log that has gone another way", async () => {
  const backup = join(folder(), "backup");
  await assay(["backup", backup], { env });
  for (const index of [1, 2]) rmSync(entry(2 * RUNS - index));
  await addRun(new AttemptLog(home), "other", hex(1), hex(1));
  expect(await assay(["restore", backup], { env })).toMatchObject({
    status: 64,
    stderr: expect.stringContaining("has gone on"),
  });
  rmSync(join(backup, "assay-backup.json"));
  expect((await assay(["restore", backup], { env })).stderr).toContain("no whole backup");
});

test("a damaged queue is set aside, and the service starts with an empty one", () => {
  const [where, said] = [folder(), []];
  expect(new Jobs(write(join(where, "queue.json"), "{"), (text) => said.push(text)).all).toEqual([]);
  expect([readFileSync(join(where, readdirSync(where)[0]), "utf8"), said]).toEqual([
    "{",
    [expect.stringContaining("damaged")],
  ]);
});

test("a lock has one holder at a time, and is free once its holder has been killed", async () => {
  const script = `import { withLock } from "${join(CHECKOUT, "dist/controller/state/lock.js")}";
    await withLock(process.argv[1], "service", 0, () => new Promise(() => setInterval(() => console.log("held"), 50)));`;
  const holder = launch([process.execPath, "--input-type=module", "-e", script, home]);
  await holder.says("held");
  await expect(withLock(home, "service", 0, async () => {})).rejects.toMatchObject({ code: "state-in-use" });
  holder.child.kill("SIGKILL");
  await holder.done;
  const steps = [];
  const work = async () => {
    steps.push("in");
    await new Promise((resolve) => setTimeout(resolve, 20));
    steps.push("out");
  };
  await Promise.all([1, 2, 3].map(() => withLock(home, "service", 30, work)));
  expect(steps.join()).toBe("in,out,in,out,in,out");
});
