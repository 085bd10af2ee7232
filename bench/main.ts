/** `npm run bench`, or `npm run bench -- PART…`, with the flags that the docs give for each part. It prints tables for the docs. */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import * as z from "zod";
import { removeTree } from "../controller/state/remove.ts";
import { SCRATCH } from "./bench.ts";
import { planted } from "./changes.ts";
import { edit } from "./edit.ts";
import { exploreFaults, exploreGood } from "./exploring.ts";
import { mutants } from "./mutants.ts";
import { reach } from "./reach.ts";
import { repeats } from "./repeats.ts";
import { scripts } from "./scripts.ts";
import { soak } from "./soak.ts";
import { cold, oneJob, starts } from "./starts.ts";
import { frames, judging } from "./volume.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: "string", default: "1" },
    count: { type: "string", default: "100" },
    evidence: { type: "string", multiple: true, default: [] },
    out: { type: "string" },
    tree: { type: "string" },
  },
});

const PARTS: Record<string, () => Promise<void>> = {
  starts,
  frames,
  judging,
  "one-job": oneJob,
  cold,
  soak,
  "explore-good": exploreGood,
  "explore-faults": exploreFaults,
  reach,
  repeats: () => repeats(values.out),
  planted: () => planted(values.evidence[0], values.out),
  scripts: () => scripts(values.evidence, values.out),
  edit: () => edit(values.tree),
  mutants: () => mutants(values.seed, z.coerce.number().int().positive().parse(values.count)),
};
const asked = positionals.length > 0 ? positionals : ["starts", "frames", "judging"];

try {
  if (!asked.every((name) => Object.hasOwn(PARTS, name)))
    throw new Error(`The parts are: ${Object.keys(PARTS).join(", ")}`);
  console.log(
    `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.versions.node}\n\n| Work | Figure | Target |\n|---|---|---|`,
  );
  for (const name of asked) await PARTS[name]?.();
} finally {
  await removeTree(SCRATCH);
}
