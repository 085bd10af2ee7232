/** The logic of previews, live results and `--bail`, on literal records. */
import { describe, expect, test } from "vitest";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { evaluate } from "../../judge/evaluate.ts";
import { nameScenarios } from "../../reports/scenario-names.ts";
import { findMisfits } from "../../tools/judge/misfits.ts";
import { ask, begin, end, exchange, judgeRecord, play, probe, program, seconds, stamp } from "./records.ts";

const DIGEST = "0".repeat(64);
const { manifest } = program;

function runOf(entries, abortedMs) {
  const predicate = { bundle: DIGEST, configuration: DIGEST, seed: "", scenarios: ["A-1", "B-1"], probes: "inside" };
  return {
    ...{ program, record: [entries], calls: [], visits: [], scenarios: manifest.scenarios, statuses: {} },
    binding: { digest: DIGEST, predicate },
    seal: { entries: entries.length, aborted: null, abortedMs },
    configuration: Configuration.parse({}),
  };
}

const misfitsIn = (run) => findMisfits({ manifest, program, unrepeatableUse: () => undefined }, run);

async function previewOf(entries) {
  const run = runOf(entries);
  const { reasons, causes } = await misfitsIn(run);
  const { findings, flaws } = await evaluate({ ...run, setAside: { scenarios: new Set(reasons.keys()), causes } });
  expect(flaws).toEqual([]);
  return { reasons, findings };
}

describe("a preview", () => {
  test.for([
    ["another step", [ask("A-1", 0, "other")], 'the step "other" (request), where drive now takes the step "first"'],
    ["an early end", [end("A-1", 0)], `the scenario's end, where drive now takes the step "first"`],
    ["a step too soon", [ask("A-1", 0, "first"), ask("A-1", 1, "second")], "where drive now is still waiting"],
    ["a further step", [...play("A-1").slice(1, -1), ask("A-1", 2, "third")], "where drive now ends"],
  ])("sets a scenario aside whose record has %s, and judges the next", async ([, steps, words]) => {
    const { reasons, findings } = await previewOf(stamp(begin("A-1"), steps, play("B-1", "bad")));
    expect(reasons.get("A-1")).toContain(words);
    expect([findings.get("B-1/first").result, findings.get("B-1/second").result]).toEqual(["fail", "pass"]);
  });

  test("lets a late step explain later failures, since the old run may have lagged", async () => {
    const late = [begin("A-1"), seconds(12), ...play("A-1").slice(1)];
    const { reasons, findings } = await previewOf(stamp(late, play("B-1", "bad")));
    expect(reasons.get("A-1")).toContain("over 10 s late");
    expect([findings.get("B-1/first").code, findings.get("B-1/second").result]).toEqual(["verifier-slow", "pass"]);
  });

  test("takes no step for late after the run was aborted", async () => {
    const { reasons } = await misfitsIn(runOf(stamp(begin("A-1"), seconds(12)), 500));
    expect([...reasons.keys()]).not.toContain("A-1");
  });

  test("lets a failed probe explain a failure", async () => {
    const { findings } = await previewOf(stamp(play("A-1", "bad"), probe({ healthy: false })));
    expect(findings.get("A-1/first").code).toBe("provider-unreachable");
  });
});

test("a scenario's findings are given at its end, before the next entry is read", async () => {
  const entries = stamp(play("A-1", "bad"), play("B-1"));
  const events = [];
  function* record() {
    for (const entry of entries) {
      if (entry.kind === "begin") events.push(`${entry.scenario} begins`);
      yield [entry];
    }
  }
  const onScenarioEnd = (id, findings) => events.push(`${id} ${findings.get(`${id}/first`).result}`);
  await evaluate({ ...runOf(entries), record: record(), onScenarioEnd });
  expect(events).toEqual(["A-1 begins", "A-1 fail", "B-1 begins", "B-1 pass"]);
});

test("--bail keeps the failures of the scenarios that it cuts off, and gives no pass", async () => {
  const abort = { code: "bailed" };
  const record = stamp(play("A-1", "bad"), begin("B-1"), exchange("B-1", 0, "first", "bad"));
  expect(await judgeRecord(record, { abort })).toMatchObject({ result: "fail", failed: ["A-1/first", "B-1/first"] });
  expect(await judgeRecord(stamp(play("A-1")), { abort })).toMatchObject({ result: "blocked", codes: ["bailed"] });
});

test("only a whole family of several scenarios is named by its pattern", () => {
  const all = ["WS-1", "WS-2", "RUN-1", "RUN-2", "FORK-1"];
  expect(nameScenarios(["WS-1", "WS-2", "RUN-2", "FORK-1"], all)).toBe("FORK-1, RUN-2, WS-*");
});
