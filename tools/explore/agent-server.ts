/** Joins the Agent Server's model to the search. */
import { readFileSync } from "node:fs";
import { CAUSES, type CauseName } from "../../contracts/agent-server/explore/causes.ts";
import { generate } from "../../contracts/agent-server/explore/generate.ts";
import { search } from "../../contracts/agent-server/explore/index.ts";
import type { Sequence } from "../../contracts/agent-server/explore/sequence.ts";
import { sizeOf, smaller } from "../../contracts/agent-server/explore/shrink.ts";
import { EXPORTS } from "../../contracts/kit/program.ts";
import { canonicalJson } from "../../evidence-schema/digest.ts";
import { Bundle, parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { built } from "../../platform/places.ts";
import type { Explorer } from "./search.ts";

/** These fail for many reasons, so what was expected and found is a part of the cause. */
const BROAD = ["completes", "well-formed", "status-allowed", "step-acknowledged"];

function withoutParticulars(text = ""): string {
  return text
    .replace(/, at .*|[0-9a-f-]{16,}|"[^"]*"|\?\S*|\{.*/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 60);
}

export function explorer(): Explorer<Sequence> {
  const code = readFileSync(built("programs/explore.js"), "utf8");
  const proposed = rulesOf(parseBundle(builtInBundle()).manifest).flatMap(({ id, status }) =>
    status === "proposed" ? id : [],
  );
  return {
    generate,
    smaller,
    sizeOf,
    bundleOf(sequences) {
      const withData = `${code}${EXPORTS} = { default: ${EXPORTS}.search(${JSON.stringify(sequences)}) };\n`;
      return Buffer.from(
        canonicalJson(
          Bundle.parse({ format: "assay.bundle/1", kit: 1, manifest: search(sequences).manifest, code: withData }),
        ),
      );
    },
    classify({ id, expected, found }) {
      const name = id.split("/")[1] ?? "";
      const [, statedBy]: readonly string[] = CAUSES[name as CauseName] ?? [];
      const cause = BROAD.includes(name)
        ? `${name}: ${withoutParticulars(expected)}, not ${withoutParticulars(found)}`
        : name;
      return { cause, statedBy: proposed.find((rule) => rule === statedBy) };
    },
  };
}
