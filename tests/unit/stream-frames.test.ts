import fc from "fast-check";
import { expect, test } from "vitest";
import { validate } from "../../contracts/kit/host.ts";
import { TEXT } from "../../contracts/kit/index.ts";
import { Observed } from "../../contracts/kit/observed.ts";
import { FrameCutter } from "../../controller/gateway/stream-frames.ts";

function framesOf(format, text, cuts = [], limit = 1000) {
  const bytes = Buffer.from(text);
  const places = [0, ...new Set(cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b)), bytes.length];
  const chunks = places.slice(1).map((end, index) => bytes.subarray(places[index], end));
  const cutter = new FrameCutter(format, limit);
  const frames = chunks.filter(({ length }) => length > 0).flatMap((chunk) => [...cutter.cut(chunk)].map(String));
  return [frames, String(cutter.unfinished())];
}

test.for([
  [
    "sse",
    ": hi\n\ndata: å\r\ndata: b\r\n\r\n\n\nid: 1\rdata\r\rdata: c\nda",
    [": hi", "data: å\ndata: b", "id: 1\ndata"],
    "data: c\nda",
  ],
  ["ndjson", '1\r\n\n["å",\r2]\n3', ["1", '["å",\r2]'], "3"],
])("%s gives the same frames wherever its chunks end", ([format, text, frames, rest]) => {
  const sameFrames = (cuts) => void expect(framesOf(format, text, cuts)).toEqual([frames, rest]);
  fc.assert(fc.property(fc.array(fc.nat()), sameFrames), { seed: 1, numRuns: 300 });
});

test("a frame over the limit is refused, even if it never ends or has many short lines", () => {
  expect(() => framesOf("ndjson", "x".repeat(11), [3, 6], 10)).toThrow("a frame over 10 bytes");
  expect(() => framesOf("sse", "data:\n".repeat(3), [], 10)).toThrow("a frame over 10 bytes");
  expect(framesOf("sse", "data: 1\n\n".repeat(3), [], 10)[0].length).toBe(3);
});

test("a rule reads an event's data, name and id as a client does, and sees no event without data", () => {
  const texts = ["\uFEFFdata:a", ": ping", "event: e\nid: 7\ndata:  b\ndata\ndatum: no", "retry: 5"];
  const frames = texts.map((text, seq) => ({ kind: "frame", label: "feed", data: { text }, sse: true, seq }));
  const record = new Observed({ entries: [...frames, { kind: "close", label: "feed" }], validate });
  expect(record.frames("feed", TEXT)).toEqual([
    { value: "a", at: 0 },
    { value: " b\n", at: 2, event: "e", id: "7" },
  ]);
});
