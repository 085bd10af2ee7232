/** Joins the Agent Server's model to the search. */
import { readFileSync } from "node:fs";
import { statingRule } from "../../contracts/agent-server/explore/causes.ts";
import { auditPlays, diagnose } from "../../contracts/agent-server/explore/diagnose.ts";
import { generate } from "../../contracts/agent-server/explore/generate.ts";
import { contractOf, scenarioId } from "../../contracts/agent-server/explore/index.ts";
import type { Sequence } from "../../contracts/agent-server/explore/sequence.ts";
import { sizeOf, smaller } from "../../contracts/agent-server/explore/shrink.ts";
import { EXPORTS } from "../../contracts/kit/program.ts";
import { canonicalJson } from "../../evidence-schema/digest.ts";
import { Bundle, parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { built } from "../../platform/places.ts";
import type { Explorer } from "./explorer.ts";

/** `code` is the compiled `explore/index.ts`. One more line makes its default export a contract of the sequences. */
function bundleOf(code: string, sequences: readonly Sequence[]): Buffer {
  const lastLine = `${EXPORTS} = { default: ${EXPORTS}.contractOf(${JSON.stringify(sequences)}) };\n`;
  const { manifest } = contractOf(sequences);
  const bundle = Bundle.parse({ format: "assay.bundle/1", kit: 1, manifest, code: code + lastLine });
  return Buffer.from(canonicalJson(bundle));
}

/** With `real`, the sequences also have the steps that the reference server lacks. */
export function explorer({ real = false } = {}): Explorer<Sequence> {
  const code = readFileSync(built("programs/explore.js"), "utf8");
  const proposed = rulesOf(parseBundle(builtInBundle()).manifest).filter(({ status }) => status === "proposed");
  return {
    generate: (seed, count) => generate(seed, count, { real }),
    smaller,
    sizeOf,
    scenarioId,
    bundleOf: (sequences) => bundleOf(code, sequences),
    interpret(sequence, plays, failed) {
      const audits = auditPlays(sequence, plays);
      const failures = failed.map((verdict) => {
        const [, ruleName = ""] = verdict.id.split("/");
        const statedBy = proposed.find(({ id }) => id === statingRule(ruleName))?.id;
        return { ...verdict, ...diagnose(ruleName, verdict.entries ?? [], plays, audits), statedBy };
      });
      return { failures, tried: audits.at(-1)?.tried ?? [] };
    },
  };
}
