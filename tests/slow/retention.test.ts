/** Pruning, and a log that has lost entries. Neither may make a pass of a failure, and pruning may spoil no pass. */
import { createPublicKey } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { backUp } from "../../dist/tools/backup/backup.js";
import { restore } from "../../dist/tools/backup/restore.js";
import { lastWordOn } from "../../dist/tools/retention/last-word.js";
import { prune } from "../../dist/tools/retention/prune.js";
import { acceptGap } from "../../dist/tools/waive/gap.js";
import { folder, write } from "../support/cli.ts";
import { KEYS } from "../support/forge.ts";
import { cut, DAY, ledger, RULE, sha } from "../support/ledger.ts";
import { beginRun } from "../support/made-up-runs.ts";

let [it] = [];
const folderOf = (run) => join(it.controller, "runs", run);
const kept = () => readdirSync(join(it.controller, "runs")).sort();
const wait = (days) => vi.setSystemTime(Date.now() + days * DAY);
const signerWith = (key) => ({ key, lastWordOn: (run) => lastWordOn(run, it.records, [createPublicKey(KEYS.owner)]) });
const pruned = (more) =>
  prune({
    records: it.records,
    retention: { seconds: 86_400 },
    signer: signerWith(KEYS.controller),
    openCommits: [],
    ...more,
  });
async function titleOn(commit) {
  expect((await it.publish()).troubles).toEqual([]);
  return it.hub.on(commit).at(-1)?.output.title;
}

beforeEach(async () => {
  it = await ledger();
});
afterEach(() => {
  vi.useRealTimers();
  it.hub.close();
  expect(it.hub.refused).toEqual([]);
});

test.for([
  ["a failure", "fail", {}, /^Flaky/],
  ["a failure that the log's last entry leaves out", "fail", { logged: { failed: [], result: "blocked" } }, /^Flaky/],
  ["a failure in a run that was cut short", "fail", { change: cut("superseded") }, /^Flaky/],
  ["a pass", "pass", {}, /^Pass/],
  ["a blocked run", "pass", { change: cut("interrupted") }, /^Pass/],
])("after %s has been pruned, a pass of the same source is what it would have been", async ([, result, how, title]) => {
  await it.attempt(result, how);
  wait(2);
  expect([(await pruned()).runs, kept()]).toEqual([1, []]);
  await it.attempt("pass", { commit: sha(2), tree: sha(1) });
  expect(await titleOn(sha(2))).toMatch(title);
});

test.for([
  ["was damaged before it was pruned", (run) => write(join(folderOf(run), "evidence.tar.gz"), "damaged"), "controller"],
  ["was pruned with a stranger's key", () => {}, "stranger"],
])("evidence that %s proves nothing", async ([, before, signer]) => {
  before(await it.attempt("pass"));
  wait(2);
  await pruned({ signer: signerWith(KEYS[signer]) });
  await it.attempt("pass", { commit: sha(2), tree: sha(1) });
  expect(await titleOn(sha(2))).toBe("Blocked: history-unproven");
});

test("a posted check stays as it is, and a pruned pass is never posted", async () => {
  await it.attempt("fail");
  await it.attempt("pass", { commit: sha(2) });
  await it.publish();
  const unposted = await it.attempt("pass", { commit: sha(3) });
  wait(2);
  await pruned();
  expect([await titleOn(sha(1)), await titleOn(sha(2)), await titleOn(sha(3))]).toEqual([
    expect.stringMatching(/^Fail/),
    expect.stringMatching(/^Pass/),
    undefined,
  ]);
  expect((await it.publish({ runs: [unposted] })).troubles).toMatchObject([{ code: "unpublishable" }]);
});

test("age spares the days and the open changes, size takes storage first, and nothing goes without a key", async () => {
  const daily = await it.attempt("pass", { daily: true });
  const open = await it.attempt("pass", { git: { ref: sha(7) } });
  const old = await it.attempt("pass");
  wait(2);
  const young = await it.attempt("fail");
  const storage = join(folderOf(young), "storage");
  mkdirSync(storage);
  write(join(storage, "large"), Buffer.alloc(2 ** 24, 1));
  expect([(await pruned({ signer: undefined })).unsigned, kept()]).toEqual([2, [daily, open, old, young]]);
  await pruned({ openCommits: [sha(7)] });
  expect([kept(), existsSync(storage)]).toEqual([[daily, open, young], true]);
  await pruned({ retention: { bytes: 2 ** 24 } });
  expect([kept(), existsSync(storage)]).toEqual([[daily, open, young], false]);
  await pruned({ retention: { bytes: 1 }, openCommits: [sha(7)] });
  expect(kept()).toEqual([daily, young]);
});

test("while nobody knows which pull requests are open, age spares each run of one", async () => {
  await (await beginRun(it, "of-pull", { ref: sha(7), pull: 7 }))("pass");
  await it.attempt("pass");
  wait(2);
  await pruned({ openCommits: undefined });
  expect(kept()).toEqual(["of-pull"]);
});

describe("a backup that lacks the last run", () => {
  let [lost] = [];
  /** A service would tell the owner which entry the publisher has seen. Here the owner reads the publisher's memory. */
  async function accept(key) {
    const memory = join(it.controller, "publisher");
    symlinkSync(join(process.env.ASSAY_HOME, "publisher"), memory);
    await acceptGap(it.records, "The disk died.", key);
    rmSync(memory);
  }

  beforeEach(async () => {
    await it.attempt("pass");
    const backup = join(folder(), "backup");
    await backUp(it.controller, undefined, backup);
    lost = await it.attempt("fail", { commit: sha(2) });
    await it.publish();
    rmSync(it.controller, { recursive: true });
    await restore(backup, it.controller, undefined);
    await it.attempt("pass", { commit: sha(3) });
  });

  test("halts the publisher, which says so once, until the owner and nobody else has signed", async () => {
    await accept(KEYS.stranger);
    for (const _ of [1, 2]) expect((await it.publish()).troubles).toMatchObject([{ code: "log-invalid" }]);
    expect([it.hub.on(sha(3)), it.hub.notices]).toMatchObject([[], [{ text: expect.stringContaining("waive --gap") }]]);
    await accept(KEYS.owner);
    expect(await titleOn(sha(3))).toMatch(/^Pass/);
    expect([it.hub.on(sha(3))[0].output.summary, it.hub.notices[1].text]).toEqual(
      Array(2).fill(expect.stringContaining("The disk died.")),
    );
  });

  test("does not erase the lost run's failure, and its gap covers no later cut", async () => {
    await accept(KEYS.owner);
    await it.attempt("pass", { commit: sha(2) });
    expect(await titleOn(sha(2))).toMatch(/^Flaky/);
    expect(it.hub.on(sha(2))[0].output.summary).toContain(`failed ${RULE} in the run ${lost}`);
    rmSync(join(it.controller, "attempts", readdirSync(join(it.controller, "attempts")).at(-1)));
    expect((await it.publish()).troubles).toMatchObject([{ code: "log-invalid" }]);
  });
});
