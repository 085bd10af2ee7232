/** The publisher's answer does not hang on whether an attempt was ended, nor on how long the publisher has run. */
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { takeLease } from "../../dist/controller/state/lease.js";
import { packArchive, unpackArchive } from "../../dist/evidence-schema/archive.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { writeFolder } from "../../dist/evidence-schema/evidence.js";
import { write } from "../support/cli.ts";
import { KEYS } from "../support/forge.ts";
import { ledger, sha } from "../support/ledger.ts";

let it = {};
beforeEach(async () => {
  it = await ledger();
});
afterEach(() => it.hub.close());

const archiveOf = (run) => join(it.controller, "runs", run, "evidence.tar.gz");
async function title(round = () => it.publish()) {
  expect((await round([])).troubles).toEqual([]);
  return it.hub.on(sha(1))[0].output.title;
}

/** As a controller leaves an attempt when it dies. `abandoned` has what the next one adds to the log, if there was one. */
async function died(result, abandoned, edit = () => {}) {
  const run = await it.attempt(result, { logged: { kind: "abandoned", failed: undefined, ...abandoned } });
  const evidence = new Map(await unpackArchive(await it.records.evidence(run)));
  for (const name of ["seal.dsse.json", "witness.dsse.json"]) evidence.delete(name);
  edit(evidence);
  rmSync(archiveOf(run));
  if (abandoned) write(archiveOf(run), await packArchive(evidence));
  else {
    const attempts = join(it.controller, "attempts");
    rmSync(join(attempts, readdirSync(attempts).sort().at(-1)));
    mkdirSync(join(it.controller, "runs", run, "evidence"));
    await writeFolder(evidence, join(it.controller, "runs", run, "evidence"));
  }
  return run;
}

describe.each([
  ["abandoned, as version 0.1.0 logged it", {}],
  ["unfinished", undefined],
])("a pass after an attempt that is %s", (_, abandoned) => {
  test.each([
    ["shows a failure", "fail", undefined, /^Flaky/],
    ["shows none", "pass", undefined, /^Pass/],
    ["cannot be read", "pass", (evidence) => evidence.set("record.jsonl", Buffer.from("?\n")), /history-unproven/],
  ])("whose record %s", async (_, result, edit, expected) => {
    await died(result, abandoned, edit);
    await it.attempt("pass");
    expect(await title()).toMatch(expected);
  });
});

test("an abandoned attempt's evidence cannot be swapped for other than the log names, but can be waived", async () => {
  const run = await died("pass", { archive: sha256("what it really left") });
  await it.attempt("pass");
  expect(await title()).toBe("Blocked: history-unproven");
  await it.waive(run);
  expect(await title()).toMatch(/^Pass/);
});

test("an abandoned attempt makes no pass, even with a seal", async () => {
  await it.attempt("pass", { logged: { kind: "abandoned" } });
  expect(await title()).toBe("Blocked: interrupted");
});

test("a live run leaves the check as it is, until another attempt would overtake it", async () => {
  await it.attempt("pass");
  expect(await title()).toMatch(/^Pass/);
  const id = await died("fail");
  const configuration = Configuration.parse({});
  takeLease({ id, approval: it.approval, configuration, home: it.controller, cache: it.cwd, owner: KEYS.owner });
  expect((await it.publish()).checks).toEqual([]);
  await it.attempt("pass");
  expect(await title()).toMatch(/^Flaky/);
});

test("evidence that is moved away blocks a publisher that goes on, as it does a new one, until it is back", async () => {
  const round = await it.follow();
  const run = await it.attempt("pass");
  expect(await title(round)).toMatch(/^Pass/);
  renameSync(archiveOf(run), join(it.cwd, "away"));
  await it.attempt("pass");
  expect(await title(round)).toBe("Blocked: history-unproven");
  expect((await it.publish()).checks).toEqual([]);
  renameSync(join(it.cwd, "away"), archiveOf(run));
  expect(await title(round)).toMatch(/^Pass/);
});

test("an unfinished attempt whose folder cannot be packed takes the green away, and can be waived", async () => {
  await it.attempt("pass");
  expect(await title()).toMatch(/^Pass/);
  const run = await died("fail");
  const record = join(it.controller, "runs", run, "evidence", "record.jsonl");
  rmSync(record);
  mkdirSync(record);
  expect(await title()).toBe("Blocked: history-unproven");
  await it.waive(run);
  expect(await title()).toMatch(/^Pass/);
});

test.each([
  ["is abandoned", () => it.attempt("pass", { filtered: true, logged: { kind: "abandoned" } })],
  [
    "has lost its evidence",
    async () => {
      const run = await it.attempt("pass", { filtered: true });
      rmSync(archiveOf(run));
      return run;
    },
  ],
])("a filtered run that %s is not posted", async (_, attempt) => {
  const run = await attempt();
  expect(await it.publish()).toMatchObject({ checks: [], troubles: [] });
  expect(await it.publish({ runs: [run] })).toMatchObject({ checks: [], troubles: [{ code: "unpublishable" }] });
});

test("a check that shows a waived attempt mends itself once that attempt's evidence is back", async () => {
  const run = await it.attempt("fail");
  await it.waive(run);
  renameSync(archiveOf(run), join(it.cwd, "away"));
  expect(await title()).toBe("Blocked: evidence-lost");
  renameSync(join(it.cwd, "away"), archiveOf(run));
  expect(await title()).toMatch(/^Fail/);
});
