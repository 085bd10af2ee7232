import { expect, test } from "vitest";
import { compare, differenceAsLines } from "../../reports/diff.ts";

function side(kind, { sandboxed = true, wait = 30 } = {}) {
  const candidate = kind && { kind, revision: "x", artifact: "0".repeat(64) };
  return { verdict: { result: "pass", blockers: [], scenarios: [], candidate, sandboxed }, settings: { wait } };
}

const text = (a, b) => differenceAsLines(compare(a, b), a.verdict, b.verdict).join("\n");

test.for([
  ["command", true],
  ["url", false],
  ["venv", false],
  [undefined, true],
])("diff cannot know that two candidates of the kind %s are the same (sandbox: %s)", ([kind, sandboxed]) => {
  const run = side(kind, { sandboxed });
  expect(text(run, run)).toContain("Whether the server's code differed is not known");
  expect(text(run, run)).not.toContain("The candidate, the bundle");
});

test("a setting that differed is not given as the only difference between two commands", () => {
  expect(text(side("command"), side("command", { wait: 5 }))).toMatch(/wait: 30 → 5\nWhether the server's code/);
});

test.for(["release", "git", "image", "venv", "reference"])("diff knows a measured %s by its digest", (kind) => {
  expect(text(side(kind), side(kind))).toContain("The candidate, the bundle and the configuration are the same.");
});
