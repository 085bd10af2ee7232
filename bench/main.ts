/** `npm run bench`, or `npm run bench -- PART…`. It prints the tables of docs/performance.md. */
import { cpus } from "node:os";
import { removeTree } from "../controller/state/remove.ts";
import { SCRATCH } from "./bench.ts";
import { exploreFaults, exploreGood } from "./exploring.ts";
import { soak } from "./soak.ts";
import { cold, oneJob, starts } from "./starts.ts";
import { frames, judging } from "./volume.ts";

const PARTS: Record<string, () => Promise<void>> = {
  starts,
  frames,
  judging,
  "one-job": oneJob,
  cold,
  soak,
  "explore-good": exploreGood,
  "explore-faults": exploreFaults,
};
const asked = process.argv.length > 2 ? process.argv.slice(2) : ["starts", "frames", "judging"];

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
