import { expect, test } from "vitest";
import { generate } from "../../dist/contracts/agent-server/explore/generate.js";
import { playedSteps } from "../../dist/contracts/agent-server/explore/sequence.js";
import { sizeOf, smaller } from "../../dist/contracts/agent-server/explore/shrink.js";
import { oneLine } from "../../dist/contracts/agent-server/explore/written.js";
import { Found } from "../../dist/tools/explore/finding.js";

/** A made-up fault: a message after a restart that came after a held call, in one conversation. */
function failureOf(sequence) {
  const stages = [];
  for (const step of playedSteps(sequence, false)) {
    if (step.do === "restart") for (const chat of stages.keys()) stages[chat] &&= "cut";
    if (step.do === "note" && stages[step.chat] === "cut") return { lastStep: step.number };
    if (step.do === "ask" && step.held) stages[step.chat] ??= "held";
  }
}

function shrink(sequence) {
  const finding = new Found({ setAside: false }, { sequence, failure: failureOf(sequence) }, { smaller, sizeOf });
  const played = new Set();
  for (let rounds = 0; ; rounds += 1) {
    const forms = finding.forms(played);
    if (forms.length === 0) return { rounds, result: oneLine(finding.best.sequence) };
    for (const form of forms) {
      played.add(JSON.stringify(form));
      if (failureOf(form)) finding.note({ sequence: form, failure: failureOf(form) });
    }
  }
}

test("a failing sequence is shrunk to the steps that matter, in few rounds", () => {
  const shrunk = generate(1, 300).filter(failureOf).map(shrink);
  expect(shrunk.length).toBeGreaterThan(10);
  expect(new Set(shrunk.map(({ result }) => result))).toEqual(new Set(["create → ask (text, held) → restart → note"]));
  expect(Math.max(...shrunk.map(({ rounds }) => rounds))).toBeLessThanOrEqual(6);
});
