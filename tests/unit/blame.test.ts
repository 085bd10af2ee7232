/** The blame table, and its law: more trouble never improves a result. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BlockedCode } from "../../evidence-schema/blocked.ts";
import { BLAME, blame, NOTICE_MS } from "../../judge/blame.ts";
import {
  answer,
  ask,
  begin,
  end,
  exchange,
  hangUp,
  judgeRecord,
  play,
  probe,
  restarted,
  seconds,
  server,
  stamp,
} from "./records.ts";

const finding = { result: "fail", expected: "a", found: "b", entries: [] };
const excusing = (failure, atMs) =>
  BlockedCode.options.filter((code) => blame({ finding, ...failure }, [{ code, reason: "", atMs }]).result !== "fail");
const SHORTAGES = ["client-killed", "disk-low", "out-of-memory", "port-taken", "process-limit"];

describe("the table", () => {
  test("lets only a changed artifact explain a failure that came well before it", () => {
    expect(excusing({ shownMs: 0, lostConnectionMs: 0 }, NOTICE_MS + 1)).toEqual(["artifact-changed"]);
  });

  test("lets only a shortage, which takes time to notice, explain a wrong answer just before it", () => {
    expect(excusing({ shownMs: 999 }, 1000).sort()).toEqual(["artifact-changed", ...SHORTAGES]);
  });

  test("lets a kill explain a connection that was lost just before it was noticed", () => {
    expect(excusing({ shownMs: 999, lostConnectionMs: 990 }, 1000)).toContain("candidate-killed");
  });

  test("lets no broken proof and no operator explain anything", () => {
    const parties = excusing({ shownMs: 2000 }, 1000).map((code) => BLAME[code].by);
    expect(new Set(parties)).toEqual(new Set(["machine", "controller", "provider", "verifier", "contract"]));
  });

  test("blocks the run for every broken proof, whatever has failed", () => {
    const proofs = Object.values(BLAME).filter(({ by }) => by === "proof");
    expect(new Set(proofs.map(({ withFailure }) => withFailure))).toEqual(new Set(["blocked"]));
  });
});

describe("an abort", () => {
  test("of any kind leaves no pass", async () => {
    expect((await judgeRecord(stamp(play("A-1")))).result).toBe("pass");
    for (const code of BlockedCode.options)
      expect((await judgeRecord(stamp(play("A-1")), { abort: { code } })).result, code).toBe("blocked");
  });

  test.for(["internal-error", "provider-lost", "candidate-killed", "start-failed", "memory-cap", "interrupted"])(
    "by %s right after a failure leaves that failure, though its scenario has not ended",
    async (code) => {
      const record = stamp(begin("A-1"), exchange("A-1", 0, "first", "bad"));
      expect((await judgeRecord(record, { abort: { code } })).failed).toEqual(["A-1/first"]);
    },
  );

  test("by a shortage explains the recent failure of a scenario, and not its earlier one", async () => {
    const [first, second] = [exchange("A-1", 0, "first", "bad"), exchange("A-1", 1, "second", "bad")];
    const record = stamp(begin("A-1"), first, second[0], seconds(5), second[1]);
    const { result, failed, findings } = await judgeRecord(record, { abort: { code: "disk-low" } });
    expect([result, failed, findings.get("A-1/second").code]).toEqual(["fail", ["A-1/first"], "disk-low"]);
  });

  test("by a kill explains the connection that it broke", async () => {
    const record = stamp(begin("A-1"), ask("A-1", 0, "first"), hangUp("A-1", 0, "first"));
    expect(await judgeRecord(record, { abort: { code: "candidate-killed" } })).toMatchObject({
      result: "blocked",
      failed: [],
    });
  });

  test("does not turn the silence after it into a failure", async () => {
    const record = stamp(begin("A-1"), ask("A-1", 0, "first"), seconds(31));
    expect((await judgeRecord(record)).failed).toEqual(["A-1/completes"]);
    expect((await judgeRecord(record, { abort: { code: "verifier-lost", atMs: 100 } })).failed).toEqual([]);
  });

  test("that a deviating verifier may have caused explains nothing", async () => {
    const record = stamp(begin("A-1"), exchange("A-1", 0, "first", "bad"), ask("A-1", 1, "fill-the-disk"));
    expect((await judgeRecord(record, { abort: { code: "disk-low" } })).failed).toEqual(["A-1/first"]);
  });

  test("that a late verifier may have caused with an unchecked step explains nothing", async () => {
    const failing = [begin("B-1"), seconds(9), begin("A-1"), exchange("A-1", 0, "first", "bad"), seconds(2)];
    const record = stamp(failing, ask("A-1", 1, "fill-the-disk"));
    expect((await judgeRecord(record, { abort: { code: "disk-low" } })).failed).toEqual(["A-1/first"]);
  });
});

describe("a record that is cut short", () => {
  const left = { abort: { code: "verifier-lost" } };

  test("in the middle of a poll blames nobody for the answer so far", async () => {
    const record = stamp(begin("POLL-1"), exchange("POLL-1", 0, "status", "busy"));
    expect(await judgeRecord(record, left)).toMatchObject({ result: "blocked", failed: [] });
  });

  test("just before a scenario's end shows what fails at that end", async () => {
    const record = stamp(begin("COUNT-1"), exchange("COUNT-1", 0, "first", "bad"));
    expect(await judgeRecord(record, left)).toMatchObject({ result: "fail", failed: ["COUNT-1/at-the-end"] });
  });

  test("so that the witness has a call more still shows its failure", async () => {
    const judged = await judgeRecord(stamp(play("A-1", "bad")), { calls: [{ scenario: "A-1", cue: null }] });
    expect(judged).toMatchObject({ codes: ["record-invalid"], failed: ["A-1/first"] });
  });
});

describe("a failed probe", () => {
  const failing = probe({ after: 1000, healthy: false });
  const [first, second] = [exchange("A-1", 0, "first", "bad"), exchange("A-1", 1, "second", "bad")];

  test("explains only what came after the last healthy one", async () => {
    const { failed, findings } = await judgeRecord(stamp(begin("A-1"), first, second[0], probe(), second[1], failing));
    expect([failed, findings.get("A-1/second").code]).toEqual([["A-1/first"], "provider-unreachable"]);
  });
});

describe("silence", () => {
  const silent = (starvedMs) => judgeRecord(stamp(begin("A-1"), ask("A-1", 0, "first"), seconds(31, { starvedMs })));

  test("fails a server that had a core, or whose neighbour had none", async () => {
    for (const starvedMs of [undefined, [400], [0, 900]]) expect((await silent(starvedMs)).result).toBe("fail");
  });

  test("is blocked if the server had no core for most of the wait", async () => {
    expect((await silent([600])).codes).toEqual(["machine-busy"]);
  });

  test("is all that a busy machine explains", async () => {
    const [asked, wrong] = exchange("A-1", 0, "first", "bad");
    const record = stamp(begin("A-1"), asked, seconds(20, { starvedMs: [1000] }), wrong);
    expect((await judgeRecord(record)).failed).toEqual(["A-1/first"]);
  });
});

describe("a model call that the provider refused", () => {
  const call = { scenario: "A-1", cue: "question-1" };
  const refused = { kind: "model-refused", ...call, call: 0, route: "POST /chat/completions" };
  const calls = [{ ...call, refused: refused.route }];
  const [asked, wrong] = exchange("A-1", 0, "first", "bad");

  test("blocks what fails after it", async () => {
    expect((await judgeRecord(stamp(begin("A-1"), asked, refused, wrong), { calls })).codes).toEqual([
      "provider-refused",
    ]);
  });

  test("explains nothing if the server then found the right route", async () => {
    const record = stamp(begin("A-1"), asked, refused, { kind: "model-call", ...call, call: 1 }, wrong);
    const { result, findings } = await judgeRecord(record, { calls: [...calls, call] });
    expect(result).toBe("fail");
    expect(findings.get("A-1/first").note).toContain("the provider does not serve POST /chat/completions");
  });

  test("still blocks if only a side call, which got the default, found the right route", async () => {
    const side = { ...call, byDefault: true };
    const record = stamp(begin("A-1"), asked, refused, { kind: "model-call", ...side, call: 1 }, wrong);
    expect((await judgeRecord(record, { calls: [...calls, side] })).codes).toEqual(["provider-refused"]);
  });
});

describe("a model call that got no scripted reply", () => {
  const own = { scenario: "A-1", cue: "question-1", unanswered: "no-reply" };
  const stray = { scenario: null, cue: null, unanswered: "no-script" };
  const entryOf = ({ scenario, cue }, call) => ({ kind: "model-call", scenario, cue, call });
  const [asked, wrong] = exchange("A-1", 0, "first", "bad");

  test("excuses no failure, and a later failure names the scenario's own call", async () => {
    const calls = [stray, own];
    const { result, findings } = await judgeRecord(stamp(begin("A-1"), asked, calls.map(entryOf), wrong), { calls });
    expect(result).toBe("fail");
    expect(findings.get("A-1/first").note).toBe(
      "The model call at entry 6 got no scripted reply: its script had no reply left that fits the request. " +
        "In all, 2 calls got no scripted reply.",
    );
  });

  test("is not named by a failure that came before it", async () => {
    const { findings } = await judgeRecord(stamp(begin("A-1"), asked, wrong, entryOf(own, 0)), { calls: [own] });
    expect(findings.get("A-1/first")).toEqual({
      result: "fail",
      expected: 'the word "good"',
      found: '"bad"',
      entries: [5],
    });
  });

  test("cannot stand in the record as a call that got the default", async () => {
    const record = stamp(begin("A-1"), { ...entryOf(own, 0), byDefault: true });
    expect((await judgeRecord(record, { calls: [own] })).codes).toContain("record-invalid");
  });
});

describe("a crash", () => {
  test.for([
    ["after the last scenario", [play("A-1"), play("B-1"), server("exited")], [], "B-1/completes"],
    ["before the first", [server("exited"), restarted(), play("A-1")], [], "A-1/completes"],
    ["after a scenario that does not count", [play("A-1"), play("B-1"), server("exited")], ["B-1"], "A-1/completes"],
    ["or a flood of the provider", [play("A-1"), { kind: "flood", scenario: null, detail: "" }], [], "A-1/completes"],
  ])("%s fails the run", async ([, facts, proposed, rule]) => {
    expect(await judgeRecord(stamp(...facts), { proposed })).toMatchObject({ result: "fail", failed: [rule] });
  });

  /** Both ask, and the server dies. A-1 has seen a wrong word by then. */
  const together = (word) => [
    ...[begin("A-1"), begin("B-1"), ...exchange("A-1", 0, "first", word), ask("A-1", 1, "second")],
    ...[ask("B-1", 0, "first"), server("exited"), end("A-1", 2, "disturbed"), end("B-1", 1, "disturbed")],
    ...[...restarted(), ...play("A-1", "good", "good", { retake: true }), begin("B-1", { retake: true })],
  ];
  const again = [ask("B-1", 0, "first"), hangUp("B-1", 0, "first"), end("B-1", 1, "disturbed"), server("exited")];
  const BOTH = ["A-1/completes", "B-1/completes"];

  test("is listed under the scenario that causes it again alone, and not under its neighbour", async () => {
    expect((await judgeRecord(stamp(together("good"), again))).failed).toEqual(["B-1/completes"]);
  });

  test("does not take away what the neighbour had seen by then", async () => {
    expect((await judgeRecord(stamp(together("bad"), again))).failed).toEqual(["A-1/first", "B-1/completes"]);
  });

  test("stays with the neighbour if it would not count under its cause", async () => {
    expect((await judgeRecord(stamp(together("good"), again), { proposed: ["B-1"] })).failed).toEqual([
      "A-1/completes",
    ]);
  });

  test.for([
    ["does not happen again", play("B-1").slice(1)],
    ["happens at another step", [...exchange("B-1", 0, "first", "good"), ask("B-1", 1, "second"), server("exited")]],
    ["is only a lost connection the second time", again.slice(0, -1)],
  ])("stays with both if it %s", async ([, alone]) => {
    expect((await judgeRecord(stamp(together("good"), alone))).failed).toEqual(BOTH);
  });

  test("in another lane accounts for nothing here", async () => {
    const record = stamp(
      ...[server("started", { lane: 2 }), begin("A-1"), begin("B-1", { lane: 2 }), ask("B-1", 0, "first")],
      ...[ask("A-1", 0, "first"), hangUp("A-1", 0, "first"), end("A-1", 1, "disturbed")],
      ...[server("exited", { lane: 2 }), end("B-1", 1, "disturbed"), play("A-1", "good", "good", { retake: true })],
      ...[server("started", { lane: 2 }), begin("B-1", { lane: 2, retake: true }), ask("B-1", 0, "first")],
      server("exited", { lane: 2 }),
    );
    expect((await judgeRecord(record)).failed).toEqual(BOTH);
  });
});

describe("a second play", () => {
  const dropped = (id, more) => [begin(id, more), ask(id, 0, "first"), hangUp(id, 0, "first"), end(id, 1, "disturbed")];
  const retake = { retake: true };

  test("of a scenario that hangs up again explains no other's lost connection", async () => {
    const record = stamp(dropped("A-1"), dropped("B-1"), play("A-1", "good", "good", retake), dropped("B-1", retake));
    expect(await judgeRecord(record, { proposed: ["B-1"] })).toMatchObject({
      result: "fail",
      failed: ["A-1/completes"],
    });
  });

  test("does not make a pass of a failure that was only explained", async () => {
    const record = stamp(dropped("A-1"), probe({ healthy: false }), play("A-1", "good", "good", retake));
    expect((await judgeRecord(record)).codes).toEqual(["provider-unreachable"]);
  });

  test("whose own failure is explained does not leave the first play's pass", async () => {
    const first = [begin("A-1"), exchange("A-1", 0, "first", "good"), ask("A-1", 1, "second")];
    const cutOff = [hangUp("A-1", 1, "second"), end("A-1", 2, "disturbed")];
    const record = stamp(first, cutOff, play("A-1", "bad", "good", retake), probe({ healthy: false }));
    const { findings } = await judgeRecord(record);
    expect(findings.get("A-1/first")).toMatchObject({ result: "blocked", code: "provider-unreachable" });
  });
});

describe("a last write", () => {
  const step = { scenario: "KILL-1", label: "controller", step: 1 };
  const killed = (gap, word, more) => [
    ...[begin("KILL-1", more), ask("KILL-1", 0, "write", { heldFor: "restart" }), { kind: "restart", ...step }],
    ...[
      answer("KILL-1", 0, "write", "ok"),
      ...restarted({ after: gap }),
      { kind: "done", ...step, outcome: "ok", detail: "" },
    ],
    ...[...exchange("KILL-1", 2, "after", word), end("KILL-1", 3)],
  ];

  test.for([
    [250, "good", "pass"],
    [251, "good", "blocked"],
    [250, "lost", "fail"],
    [900, "lost", "fail"],
  ])("with a kill %i ms after its reply, and then %s, is a %s", async ([gap, word, result]) => {
    const { codes, ...judged } = await judgeRecord(stamp(killed(gap, word)));
    expect([judged.result, codes]).toEqual([result, result === "blocked" ? ["kill-late"] : []]);
  });

  test("whose reply may have lain unread while the controller stalled proves nothing", async () => {
    const facts = killed(10, "good").map((fact) => (fact.kind === "done" ? { ...fact, stallMs: 300 } : fact));
    expect((await judgeRecord(stamp(facts))).codes).toEqual(["kill-late"]);
  });

  test.for([
    ["good", 10, "good", "pass"],
    ["good", 10, "lost", "fail"],
    ["good", 900, "good", "blocked"],
    ["lost", 10, "good", "fail"],
  ])("that was %s after a late kill, and after one in %i ms %s, is a %s", async ([first, gap, second, result]) => {
    const record = stamp(killed(900, first), killed(gap, second, { retake: true }));
    expect((await judgeRecord(record)).result).toBe(result);
  });
});

test("no trouble at any entry gives a pass, or takes away a failure that the record had shown", async () => {
  const [first, second] = [exchange("A-1", 0, "first", "bad"), exchange("A-1", 1, "second", "good")];
  const failing = [begin("A-1"), begin("B-1"), ...first, ...second, end("A-1", 2), ...play("B-1").slice(1)];
  const shown = failing.indexOf(first[1]) + 1;
  const trouble = fc.oneof(
    fc.constantFrom(
      [ask("A-1", 7, "anything")],
      [end("B-1", 0, "disturbed"), begin("B-1", { retake: true })],
      [hangUp("B-1", 0, "first")],
      [server("exited")],
      [{ kind: "flood", scenario: "B-1", detail: "" }],
      [probe(), probe({ healthy: false })],
      [begin("A-1")],
      seconds(31, { starvedMs: [1000] }),
    ),
    fc.integer({ min: 1, max: 60_000 }).map((after) => [probe({ after })]),
  );
  const abort = fc.record({ code: fc.constantFrom(...BlockedCode.options), after: fc.integer({ min: 1, max: 5000 }) });
  const law = fc.asyncProperty(
    fc.array(fc.tuple(fc.nat(failing.length), trouble), { maxLength: 3 }),
    fc.option(fc.tuple(fc.integer({ min: 2, max: failing.length }), abort), { nil: undefined }),
    fc.subarray(["B-1"]),
    async (troubles, [length, abort] = [failing.length], proposed) => {
      const facts = failing
        .slice(0, length)
        .flatMap((fact, index) => [fact, ...troubles.flatMap(([at, added]) => (at === index + 1 ? added : []))]);
      const { result, failed } = await judgeRecord(stamp(...facts), { abort, proposed, ids: ["A-1", "B-1"] });
      expect(result).not.toBe("pass");
      const mayHaveComeFirst =
        abort?.code === "artifact-changed" || (SHORTAGES.includes(abort?.code) && abort.after <= NOTICE_MS);
      const allCameLater = length >= shown && troubles.every(([at]) => at >= shown);
      if (allCameLater && !mayHaveComeFirst) expect(failed).toContain("A-1/first");
    },
  );
  await fc.assert(law, { seed: 15, numRuns: 600 });
});
