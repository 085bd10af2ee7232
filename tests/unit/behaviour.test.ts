import { expect, test } from "vitest";
import { changedDependencies, changesOf } from "../../behaviour/changes.ts";
import { differencesOfRuns } from "../../behaviour/compare.ts";
import { jsonOf } from "../../behaviour/json.ts";
import { masked } from "../../behaviour/masks.ts";
import { learnNoise, withoutNoise } from "../../behaviour/noise.ts";
import { stepsToward } from "../../behaviour/steps.ts";
import { compareWithBase } from "../../publisher/comparison.ts";
import { changeLine } from "../../reports/behaviour.ts";

/** A run in which each scenario has one step, with this body. */
const run = (...bodies) =>
  new Map(
    bodies.map((body, index) => {
      const scenario = `S-${index}`;
      const json = JSON.stringify(masked({ status: 200, ...body }));
      return [scenario, new Map([["read", { scenario, step: "read", subject: "GET /notes", json }]])];
    }),
  );
const lines = (a, b, noise) => {
  const differences = [...differencesOfRuns(a, b)];
  return changesOf(noise ? withoutNoise(differences, noise, a.size) : differences).map((change) =>
    changeLine(change).replace(/^GET \/notes: | {2}\(.*/g, ""),
  );
};
const events = (...kinds) => ({ frames: kinds.map((kind) => ({ kind })) });

test.for([
  [{ body: { a: 1 } }, { status: 404, body: { detail: "none" } }, "status 200 → 404"],
  [{ body: {} }, { body: { more: { deep: 1 } } }, 'has a new field body.more: {"deep":1}'],
  [{ body: { gone: null } }, { body: {} }, "no longer has the field body.gone: null"],
  [{ body: { size: 1 } }, { body: { size: "1" } }, 'body.size 1 → "1"'],
  [{ body: { at: "2026-01-01T10:00:00" } }, { body: { at: "2027-02-02T11:00:00Z" } }, 'body.at "<time>" → "<time>Z"'],
  [events("Message", "Action"), events("Message", "Note", "Action"), "number of frames[Note]: 0 → 1"],
  [events("A", "B", "C"), events("C", "A", "B"), 'order of frames: ["A","C"] → ["C","A"]'],
  [{ body: ["a", "b"] }, { body: ["b", "a"] }, 'order of body[]: ["a","b"] → ["b","a"]'],
  [{ body: { kind: "A", x: 1 } }, { body: { kind: "B", y: 2 } }, 'body.kind "A" → "B"'],
])("%j against %j is one line", ([a, b, line]) => {
  expect(lines(run(a), run(b))).toEqual([line]);
});

test("ids, times, ports and measured numbers are no change", () => {
  const body = (id, time, port, latency) => ({ body: { [id]: id, time, url: `http://127.0.0.1:${port}/`, latency } });
  const a = body("7398d335-0000-4000-8000-000000000001", "2026-12-31T07:00:00.123", 4000, 0.2);
  const b = body("d506c883-0000-4000-8000-000000000002", "2027-01-01T09:30:00", 51234, 3);
  expect(lines(run(a), run(b))).toEqual([]);
});

test("one edit of a long text is one line with the edit in it, however many steps show it", () => {
  const prompts = (word) =>
    [1, 2, 3].map((n) => ({ body: { text: `${n} ${"x ".repeat(99)}Be ${word} now.${" y".repeat(99)}` } }));
  const [change, ...others] = changesOf([...differencesOfRuns(run(...prompts("brief")), run(...prompts("thorough")))]);
  expect(others).toEqual([]);
  expect(change).toMatchObject({
    steps: 3,
    a: expect.stringContaining("Be brief now"),
    b: expect.stringContaining("Be thorough now"),
  });
});

test("noise hides its own place, and no other field", () => {
  const loaded = (load, name) => run({ body: { load, name } });
  const noise = learnNoise([loaded(1, "a"), loaded(2, "a")]);
  expect(lines(loaded(1, "a"), loaded(9, "b"), noise)).toEqual(['body.name "a" → "b"']);
});

test("noise in a number of items hides no field of theirs, and another number only in a large run", () => {
  const among = (size, first) => run(first, ...Array.from({ length: size - 1 }, () => ({})));
  const before = events("A", "B");
  const noise = learnNoise([run(before), run(events("A", "A", "B"))]);
  expect(lines(among(30, before), among(30, { frames: [{ kind: "A", more: 1 }, { kind: "B" }] }), noise)).toHaveLength(
    1,
  );
  expect(lines(among(30, before), among(30, events("A")), noise)).toEqual([]);
  expect(lines(among(1, before), among(1, events("A")), noise)).toEqual(["number of frames[B]: 1 → 0"]);
});

test("a race is noise in a new scenario too, hides no other order, and is a change once it shows everywhere", () => {
  const usual = events("Action", "Stats", "Result");
  const raced = events("Stats", "Action", "Result");
  const many = (some, other) => run(...Array.from({ length: 20 }, (_, index) => (some(index) ? other : usual)));
  const base = many(() => false);
  const noise = learnNoise([base, many((index) => index < 2, raced)]);
  expect(
    lines(
      base,
      many((index) => index === 7, raced),
      noise,
    ),
  ).toEqual([]);
  expect(
    lines(
      base,
      many((index) => index === 5, events("Action", "Result", "Stats")),
      noise,
    ),
  ).toHaveLength(1);
  expect(
    lines(
      base,
      many(() => true, raced),
      noise,
    ),
  ).toEqual(['order of frames: ["Action","Stats"] → ["Stats","Action"]']);
});

test("packages that come, go or change their version are named", () => {
  expect(
    changedDependencies({ same: "1", up: "1", gone: "2" }, { same: "1", up: "2", constructor: "3" }).map(changeLine),
  ).toEqual(["package constructor: not installed → 3", "package gone: 2 → not installed", "package up: 1 → 2"]);
});

test("JSON that is nested without end is read as a text", () => {
  const text = `${"[".repeat(5000)}${"]".repeat(5000)}`;
  expect(jsonOf({ text })).toBe(text);
});

test("the steps of a failure have the last round of a poll, no idle look, and nothing after the failure", () => {
  const exchanges = [
    ["POST", "create", "{}"],
    ["GET", "look", "{}"],
    ["GET", "poll", '{"status":"busy"}'],
    ["GET", "poll", '{"status":"done"}'],
    ["GET", "wrong", "{}"],
    ["POST", "later", "{}"],
  ];
  const entries = exchanges.flatMap(([method, label, text], step) => [
    { kind: "request", seq: 2 * step, step, label, method, path: `/${label}` },
    { kind: "reply", seq: 2 * step + 1, step, label, status: 200, body: { text } },
  ]);
  const steps = stepsToward({ entries }, [9]);
  expect(steps.map(({ action, rounds }) => [action.seq, rounds.length])).toEqual([
    [0, 0],
    [6, 1],
    [8, 0],
  ]);
});

test("the steps of a read that gets 500 have the write that got 500 before it, and no write that was refused", () => {
  const exchanges = [
    ["PUT", "refused", 422],
    ["PUT", "damaging", 500],
    ["GET", "read", 500],
  ];
  const entries = exchanges.flatMap(([method, label, status], step) => [
    { kind: "request", seq: 2 * step, step, label, method, path: `/${label}` },
    { kind: "reply", seq: 2 * step + 1, step, label, status, body: { text: "{}" } },
  ]);
  expect(stepsToward({ entries }, [5]).map(({ action }) => action.label)).toEqual(["damaging", "read"]);
});

test("a rule that is marked as a race is no regression", async () => {
  const side = (result) => {
    const rules = [{ id: "S-1/steady" }, { id: "S-1/racy", race: true }].map((rule) => ({
      ...rule,
      status: "proposed",
      result,
    }));
    const shown = { verdict: { scenarios: [{ rules }] }, isWhole: true };
    return { shown, attempts: [shown] };
  };
  const { regressions } = await compareWithBase(side("fail"), side("pass"), { behaviourBetween: async () => [] });
  expect(regressions.map(({ id }) => id)).toEqual(["S-1/steady"]);
});
