import { truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { inOrder, intoLanes, intoShards } from "../../dist/controller/gateway/split.js";
import { freePort } from "../../dist/controller/hosting/free-port.js";
import { packArchive, unpackArchive } from "../../dist/evidence-schema/archive.js";
import { writeFolder } from "../../dist/evidence-schema/evidence.js";
import { parsePublicKey } from "../../dist/evidence-schema/keys.js";
import { Lanes } from "../../dist/evidence-schema/lanes.js";
import { parseBundle } from "../../dist/evidence-schema/manifest.js";
import { readEvidence } from "../../dist/evidence-schema/read.js";
import { joinEvidence } from "../../dist/evidence-schema/shards.js";
import { judge } from "../../dist/judge/judge.js";
import { checkRestarts } from "../../dist/judge/record.js";
import { builtInBundle, findBundle } from "../../dist/platform/bundle-store.js";
import { approve, assay, codes, expectBlocked, failed, folder, judged, readLines, SERVE } from "../support/cli.ts";
import { FIRST, runHere } from "../support/runs.ts";

const { manifest } = parseBundle(builtInBundle());
const ALL = manifest.scenarios.map(({ id }) => id);
const ids = (parts) => parts.map((part) => part.map(({ id }) => id));

test("a split has each scenario once, and no empty part", () => {
  const property = fc.property(fc.subarray(ALL, { minLength: 1 }), fc.integer({ min: 1, max: 16 }), (chosen, count) => {
    const ordered = inOrder(manifest, chosen);
    const [shards, lanes] = [intoShards(ordered, count), intoLanes(ordered, count)];
    expect(shards?.length).toBe(count > chosen.length ? undefined : count);
    expect(lanes.length).toBeLessThanOrEqual(count);
    for (const parts of [shards ?? lanes, lanes]) {
      expect(ids(parts).flat().sort()).toEqual(chosen.toSorted());
      expect(parts.filter(({ length }) => length === 0)).toEqual([]);
    }
  });
  fc.assert(property, { seed: 9, numRuns: 40 });
});

test("a split goes by cost, and a lane that saves little is not made", () => {
  const scenarios = [{ id: "a", cost: 3 }, ..."bcd"].map((each) => (each.id ? each : { id: each }));
  expect(ids(intoShards(scenarios, 2))).toEqual([["a"], ["b", "c", "d"]]);
  expect(intoLanes(scenarios, 4)).toHaveLength(1);
  expect(ids(intoLanes([{ id: "a" }, { id: "b" }, { id: "c", profile: "own" }], 4))).toEqual([["a", "b"], ["c"]]);
});

test("two lanes give the results of one", async () => {
  const request = { only: ["WS-REPLAY-001", "AUTH-INIT-001"], faults: ["crash-on-message"] };
  const [one, two] = await Promise.all([1, 2].map((jobs) => runHere({ ...request, jobs })));
  for (const { verdict } of [one, two])
    expect([verdict.result, failed(verdict)]).toEqual(["fail", ["WS-REPLAY-001/completes"]]);
  const lanes = ({ out }) =>
    readLines(join(out, "record.jsonl")).flatMap(({ kind, lane }) => (kind === "begin" ? [lane] : []));
  expect([lanes(one), lanes(two)]).toEqual([
    [undefined, undefined],
    [1, 2],
  ]);
});

test("what becomes of one lane's server neither reaches a scenario in another, nor proves its restart", () => {
  const server = (event, lane) => ({ kind: "server", event, detail: "", lane });
  const step = { scenario: "A-1", step: 0 };
  const restartIn = (lane) => () => {
    const check = checkRestarts();
    const events = ["killed", "started", "ready"].map((event) => server(event, lane));
    for (const entry of [
      { kind: "begin", ...step, lane: 2 },
      { kind: "restart", ...step },
      ...events,
      { kind: "done", ...step, outcome: "ok" },
    ])
      check.next(entry);
  };
  expect(restartIn(2)).not.toThrow();
  expect(restartIn(1)).toThrow("a restart that did not happen");

  const lanes = new Lanes();
  const facts = [server("started", 2), server("started", 1), { kind: "begin", ...step, lane: 2 }, { kind: "probe" }];
  expect(facts.map((fact) => lanes.note(fact))).toEqual([1, 2, 1, 2]);
  expect([1, 2].map((lane) => lanes.concerns(server("exited", lane), "A-1"))).toEqual([false, true]);
});

test("a refused key blocks a later shard too, and lanes that start together get ports of their own", async () => {
  const { verdict } = await runHere({
    only: ["LEGACY-EVENTS-001", "PAGE-LIST-001"],
    shard: { index: 2, count: 2 },
    command: `OH_SESSION_API_KEYS_0=other ${SERVE}`,
  });
  expect([verdict.shard.scenarios, codes(verdict)[0]]).toEqual([["PAGE-LIST-001"], "key-refused"]);
  expect(new Set(await Promise.all(Array.from({ length: 120 }, freePort))).size).toBe(120);
});

const made = {};
const shardOf = (index, count, more = {}) => runHere({ shard: { index, count }, ...more });

beforeAll(async () => {
  const faults = ["legacy-drops-event"];
  const runs = {
    first: () => shardOf(1, 2),
    second: () => shardOf(2, 2),
    badFirst: () => shardOf(1, 2, { faults }),
    badSecond: () => shardOf(2, 2, { faults }),
    patient: () => shardOf(2, 2, { settings: { deadlines: { wait: 31 } } }),
    third: () => shardOf(2, 3),
    fewer: () => shardOf(2, 2, { only: FIRST.slice(0, 2) }),
    stricter: () => shardOf(2, 2, { require: ["WS-REPLAY-001/live-order"] }),
    badThird: () => shardOf(2, 3, { faults }),
    whole: () => runHere({ only: [FIRST[0]] }),
  };
  // One after another: ten at once can make a kill too late to prove anything.
  for (const [name, run] of Object.entries(runs)) made[name] = await run();
});

function joined(names, evidence = joinEvidence(names.map((name) => made[name].evidence))) {
  const owners = names.map((name) => parsePublicKey(String(made[name].evidence.get("owner.pub.pem"))));
  return judge(evidence, { owners, bundle: findBundle });
}

test("all shards make one run, in any order, as a folder or as an archive", async () => {
  const verdict = await joined(["second", "first"]);
  expect([verdict.result, verdict.scenarios.map(({ id }) => id).sort()]).toEqual(["pass", FIRST.toSorted()]);
  expect(verdict.omitted).toEqual(ALL.filter((id) => !FIRST.includes(id)));
  expect(await joined(["first", "second"])).toMatchObject({ run: verdict.run, seal: verdict.seal });

  const [evidence, out] = [joinEvidence([made.second.evidence, made.first.evidence]), folder()];
  await writeFolder(evidence, out);
  for (const read of [await readEvidence(out), await unpackArchive(await packArchive(evidence))])
    expect(await joined(["second", "first"], read)).toEqual(verdict);
});

test.for([
  [["first"], "shard-missing", /2\/2/],
  [["first", "first"], "shard-doubled", /1\/2 is there 2 times/],
  [["first", "second", "second"], "shard-doubled", /2\/2/],
  [["first", "badSecond"], "shard-mismatch", /another source/],
  [["first", "patient"], "shard-mismatch", /another configuration/],
  [["first", "stricter"], "shard-mismatch", /another set of required rules/],
  [["first", "third"], "shard-mismatch", /another count/],
  [["first", "fewer"], "shard-mismatch", /another selection/],
  [["first", "second", "whole"], "shard-mismatch", /is no shard/],
  [["badFirst"], "shard-missing", /2\/2/],
])("%j is blocked", async ([names, code, reason]) => {
  const { result, blockers } = await joined(names);
  expect([result, blockers[0]]).toMatchObject(["blocked", { code, reason: expect.stringMatching(reason) }]);
});

test("a shard that does not fit the others still shows what failed in it", async () => {
  const verdict = await joined(["badSecond", "badThird"]);
  expect([codes(verdict)[0], failed(verdict)]).toEqual(["shard-mismatch", ["LEGACY-EVENTS-001/resends-history"]]);
});

test("`join` logs the failures of the shards that it can read, and of one that is too large to keep", async () => {
  const [cwd, env] = [folder(), { ASSAY_HOME: folder() }];
  const flags = await approve(cwd, "--repository", "owner/server");
  const shard = (index) =>
    assay(
      ["run", ...flags, "--fault", "create-fails", "--only", "WS-RE*", "--shard", `${index}/2`, "--out", `${index}`],
      { cwd },
    );
  await Promise.all([1, 2].map(shard));
  const failuresOf = (...ids) => ids.flatMap((id) => [`${id}/completes`, `${id}/no-server-error`]);
  const failedAfter = async (...paths) => {
    expectBlocked(await assay(["join", ...paths, ...flags, "--json"], { cwd, env }), "shard-missing");
    return (await assay(["runs", "--json"], { env })).json.runs.at(-1).failed;
  };
  expect(await failedAfter("nowhere", "2")).toEqual(failuresOf("WS-RESTART-001"));
  for (const index of [1, 2]) truncateSync(join(cwd, `${index}/verdict.dsse.json`), 513 * 2 ** 20);
  expect(await failedAfter("1", "2")).toEqual(failuresOf("WS-REPLAY-001", "WS-RESTART-001"));
});

test("a changed record in one shard blocks the whole", async () => {
  const changed = new Map(made.second.evidence).set("record.jsonl", Buffer.from(""));
  const verdict = await joined(["first", "second"], joinEvidence([made.first.evidence, changed]));
  expect([verdict.result, codes(verdict)[0]]).toEqual(["blocked", "digest-mismatch"]);
});

test("the command joins shards, shows a failure's entries, and takes one shard only when told to", async () => {
  const outs = [made.badSecond.out, made.badFirst.out];
  const { status, stdout } = await assay([
    "judge",
    ...outs,
    ...outs.flatMap((out) => ["--trust", join(out, "owner.pub.pem")]),
  ]);
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/✗ resends-history[\s\S]*#\d+ .*saved ← 200[\s\S]*Shards +2 pass, 1 fail/),
  ]);
  const kept = await assay([
    "judge",
    ...outs,
    ...outs.flatMap((out) => ["--trust", join(out, "owner.pub.pem")]),
    "--out",
    ".",
    "--json",
  ]);
  expect(kept.json.log).toBe("evidence/part-2/server.log");
  expect((await assay(["report", "evidence"], { cwd: kept.cwd })).stdout).toContain("The verdict is fail");
  const [alone, told, other] = await Promise.all(
    [[], ["--shard", "1/2"], ["--shard", "2/2"]].map((flags) => judged(made.first.out, ...flags)),
  );
  expectBlocked(alone, "shard-missing");
  const { out } = made.first;
  const exported = await assay(["export", out, "--trust", join(out, "owner.pub.pem"), "--out", "sent"]);
  expect([exported.status, exported.stdout]).toEqual([2, expect.stringContaining("shard-missing")]);
  expect([told.status, told.json.shard.index, other.status]).toEqual([0, 1, 64]);
});
