import { expect, test } from "vitest";
import { blockedVerdict } from "../../dist/evidence-schema/verdict.js";
import { renderVerdict } from "../../dist/reports/terminal.js";
import { plainJson } from "../../dist/reports/text.js";

const look = { paint: (_style, text) => text, width: 100, rerun: { "WS-001": "assay run --only WS-001" } };
const HOSTILE = "\u001b[2J\u009b\u202e\r\nPASS";

test("a failure shows expected, found and its entries, and the candidate's text stays text", async () => {
  const frame = {
    kind: "frame",
    seq: 1,
    ms: 1250,
    incarnation: 1,
    scenario: "WS-001",
    label: "live",
    step: 0,
    data: { text: HOSTILE },
  };
  const rule = (name, fields) => ({
    id: `WS-001/${name}`,
    status: "required",
    promise: `The promise of ${name}`,
    ...fields,
  });
  const rules = [
    rule("kept", { result: "pass" }),
    rule("broken", { result: "fail", expected: "seq 1", found: HOSTILE, entries: [1] }),
    rule("later", { result: "blocked", code: "not-observed" }),
    rule("last", { result: "blocked", code: "not-observed" }),
  ];
  const verdict = {
    result: "fail",
    blockers: [],
    selfApproved: true,
    sandboxed: false,
    candidate: { kind: "release", revision: "1.0.0", artifact: "ab".repeat(32) },
    stages: [
      { stage: "build", outcome: "ok", seconds: 2, cache: "warm" },
      { stage: "start", outcome: "unknown" },
    ],
    omitted: [],
    scenarios: [{ id: "WS-001", title: "A title", result: "fail", rules }],
  };
  const begin = { seq: 0, ms: 0, incarnation: 1, kind: "begin", scenario: "WS-001" };
  const evidence = new Map([["record.jsonl", Buffer.from(`${JSON.stringify(begin)}\n${JSON.stringify(frame)}\n`)]]);
  expect(await renderVerdict(verdict, evidence, [["Evidence", "out"]], look)).toMatchInlineSnapshot(`
    "
    fail    WS-001  A title
      ✗ broken                 The promise of broken
          expected  seq 1
          found     \\u001b[2J\\u009b\\u202e\\u000d\\nPASS
          #1 1.25 s  live ← \\u001b[2J\\u009b\\u202e\\u000d\\nPASS
          steps
          →  1. On "live" ← \\u001b[2J\\u009b\\u202e\\u000d\\nPASS
      ✓ kept                   The promise of kept
      ? not reached: later, last
      Rerun: assay run --only WS-001

    Candidate  release 1.0.0, sha256 abababababab
    Sandbox    none, and no memory cap
    Approval   self-approved, with throw-away keys
    Stages     build 2.0 s (warm), start unknown
    Evidence   out

    FAIL  1 of 4 required rules failed: WS-001/broken.
    "
  `);
});

test("a block says its cause and what to do", async () => {
  const verdict = blockedVerdict({ code: "release-unknown", reason: "The package index has no 9.9." });
  expect(await renderVerdict(verdict, new Map(), [], look)).toMatchInlineSnapshot(`
    "
    BLOCKED  Neither pass nor fail, for this reason:
      release-unknown: The package index has no 9.9.
        What to do: Name a published version, or use \`--release latest\`.
    "
  `);
});

test("JSON has no raw control character, and means the same", () => {
  expect(plainJson({ found: HOSTILE }).replaceAll("\n", "")).toMatch(/^[ -~]+$/);
  expect(JSON.parse(plainJson({ found: HOSTILE }))).toEqual({ found: HOSTILE });
});
