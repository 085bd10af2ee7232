/** Compares this machine's memory with what the servers of its runs may use. */
import { availableParallelism } from "node:os";
import { memoryLimit } from "../../controller/machine-limits.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { USUAL_MAX_JOBS } from "../run/plan.ts";
import type { Diagnosis } from "./diagnosis.ts";

/** An allowance for one run's controller, provider, verifier, judge and released clients, which share no server's cap. */
const OWN_BYTES = 2 ** 30;

function inGiB(bytes: number): string {
  return `${Number((bytes / 2 ** 30).toFixed(1))} GiB`;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * `runs` is how many runs go on at once, and `lanes` is how many servers each of them has. Too little memory is no fault,
 * since a good server uses far less than its cap. But the cap then protects nothing, so the result is `unchecked`.
 */
export function diagnoseMemory(
  { limits }: Configuration,
  runs: number,
  lanes = Math.min(availableParallelism(), USUAL_MAX_JOBS),
): Diagnosis {
  const { bytes, source } = memoryLimit();
  const needed = runs * (lanes * limits.memory + OWN_BYTES);
  const use = `${counted(runs, "run")} with ${counted(lanes, "lane")} may use ${inGiB(needed)}`;
  const parts = `${inGiB(limits.memory)} for each lane, and ${inGiB(OWN_BYTES)} for assay in each run`;
  const detail = `${source} has ${inGiB(bytes)}, and ${use}: ${parts}`;
  if (bytes >= needed) return { name: "memory", result: "ok", detail };
  return {
    name: "memory",
    result: "unchecked",
    detail: `${detail}.\nRuns work while the servers use less. Past that, the kernel kills before the cap does, and each run under way is blocked as out-of-memory.`,
    fix: "Give the machine more memory, lower limits.memory, or have fewer lanes (--jobs) or fewer runs at once.",
  };
}
