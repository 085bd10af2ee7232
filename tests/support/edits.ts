/** What `assay qualify` does with edits, on evidence that a test has already. That saves a second run of the real server. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { parseBundle, rulesOf } from "../../dist/evidence-schema/manifest.js";
import { readEvidence } from "../../dist/evidence-schema/read.js";
import { nameOf } from "../../dist/evidence-schema/wrong-cases.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { editorOf } from "../../dist/tools/qualify/edits.js";
import { goodCaseOf } from "../../dist/tools/qualify/good-cases.js";

function seedIn(folder) {
  const { payload } = JSON.parse(readFileSync(join(folder, "binding.dsse.json"), "utf8"));
  return JSON.parse(Buffer.from(payload, "base64")).predicate.seed;
}

/** Tries the good case and the edits of each rule that only a real server can play. A release is not tried. */
export async function tryEditsOn(folder, verdicts) {
  const bundle = builtInBundle();
  const { manifest } = parseBundle(bundle);
  const scenarios = manifest.scenarios.filter(({ realOnly }) => realOnly);
  const trial = { evidence: await readEvidence(folder), seed: seedIn(folder), configuration: Configuration.parse({}) };
  const tryEdits = await editorOf(bundle, { ...trial, scenarios });
  const real = { name: "1.58.2", rules: new Map(verdicts.map((rule) => [rule.id, rule])), tryEdits };

  const problems = [];
  let tried = 0;
  for (const rule of rulesOf({ ...manifest, scenarios })) {
    if (rule.common || real.rules.get(rule.id).result === "blocked") continue;
    const good = await goodCaseOf(rule, { real });
    const { otherWrongCases = [] } = rule;
    if (good.result !== "pass") problems.push(good.reason);
    if (otherWrongCases.length === 0 && !good.isBrokenByCandidate) problems.push(`${rule.id} has no wrong case`);
    for (const wrongCase of otherWrongCases.filter(({ edits }) => edits)) {
      const { result, reason = "" } = await good.tryEdits(wrongCase.edits);
      if (result !== "fail") problems.push(`${rule.id} with ${nameOf(wrongCase)}: ${result} ${reason}`);
      tried += 1;
    }
  }
  return { problems, tried };
}
