import fc from "fast-check";
import { expect, test } from "vitest";
import { Recorder } from "../../dist/controller/recorder.js";

test("entries of any size and characters are written whole, in whole lines, and counted", () => {
  const text = fc
    .tuple(fc.constantFrom("a", "é", "€", "🧪", "\ud800", "\n"), fc.nat(30_000))
    .map(([character, count]) => character.repeat(count));
  const property = fc.property(fc.array(fc.tuple(text, fc.boolean()), { maxLength: 8 }), (steps) => {
    const batches = [];
    const recorder = new Recorder((lines) => batches.push(lines));
    const sizes = steps.map(([detail, pause]) => {
      if (pause) recorder.flush();
      return recorder.add({ kind: "probe", healthy: true, detail });
    });
    recorder.flush();
    const lines = batches.flatMap((batch) => String(batch).split("\n").slice(0, -1));
    expect(lines.map((line) => JSON.parse(line).detail)).toEqual(steps.map(([detail]) => detail));
    expect(sizes).toEqual(lines.map((line) => Buffer.byteLength(line)));
    expect(recorder.bytes).toBe(Buffer.concat(batches).length);
  });
  fc.assert(property, { seed: 9, numRuns: 40 });
});
