/** `npm run bench`, or `npm run bench -- PART…`, where `mutants` takes `--seed N` and `--count N`. It prints the tables of docs/performance.md. */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import * as z from "zod";
import { removeTree } from "../controller/state/remove.ts";
import { SCRATCH } from "./bench.ts";
import { exploreFaults, exploreGood } from "./exploring.ts";
import { mutants } from "./mutants.ts";
import { reach } from "./reach.ts";
import { soak } from "./soak.ts";
import { cold, oneJob, starts } from "./starts.ts";
import { frames, judging } from "./volume.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: "string", default: "1" }, count: { type: "string", default: "100" } },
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
