/** Whole runs of 1.58.2 in a row: their time and memory, whether their results agree, and whether their behaviour does. */
import { join } from "node:path";
import { Verdict } from "../evidence-schema/verdict.ts";
import { rulesIn } from "../reports/failures.ts";
import { assay, row, scratch } from "./bench.ts";
import { changesBetween } from "./changes.ts";
import { RELEASE } from "./install-copy.ts";
import { medians, type Reading } from "./meter.ts";
import { bareStart, unconfinedInstall } from "./starts.ts";

const RUNS = 5;

function range(values: readonly number[], digits: number): string {
  return `${Math.min(...values).toFixed(digits)} to ${Math.max(...values).toFixed(digits)}`;
}

function unsteadyRules(verdicts: readonly Verdict[], wanted: string): string[] {
  const rules = verdicts.flatMap(rulesIn).filter(({ status }) => status === wanted);
  const results = new Map(rules.map(({ id, result }) => [id, result]));
  return [...new Set(rules.filter(({ id, result }) => results.get(id) !== result).map(({ id }) => id))];
}

/** The evidence is kept in numbered folders of `out`. */
export async function repeats(out = scratch()): Promise<void> {
  await assay(["build", "--release", RELEASE]);
  const folder = await unconfinedInstall(RELEASE);
  const runs: (Reading & { start: number })[] = [];
  for (let number = 1; number <= RUNS; number += 1) {
    const [start = 0] = await medians(1, () => bareStart(folder));
    const args = ["run", "--release", RELEASE, "--json", "--out", join(out, String(number))];
    runs.push({ start, ...(await assay(args, { watched: number === 1, statuses: [0, 1, 2] })) });
    console.error(`Run ${number} took ${runs.at(-1)?.seconds.toFixed(0)} s, and a bare start ${start.toFixed(1)} s`);
  }
  const inStarts = runs.map(({ seconds, start }) => seconds / start);
  const seconds = runs.map((run) => run.seconds);
  row(
    "The whole contract",
    `${range(inStarts, 1)} starts (${range(seconds, 0)} s)`,
    "at most 20",
    Math.max(...inStarts) <= 20,
  );
  const memory = runs[0]?.memory ?? 0;
  row("The most memory in any of assay's processes", `${memory.toFixed(0)} MB`, "under 300 MB", memory < 300);

  const verdicts = runs.map(({ stdout }) => Verdict.parse(JSON.parse(stdout)));
  const required = unsteadyRules(verdicts, "required");
  row(`The results of ${RUNS} runs`, verdicts.map(({ result }) => result).join(", "));
  row("Required rules whose results differ", required.join(", ") || "none", "none", required.length === 0);
  row("Proposed rules whose results differ", unsteadyRules(verdicts, "proposed").join(", ") || "none");
  for (let number = 2; number < RUNS; number += 1) {
    const changes = await changesBetween(join(out, String(number)), join(out, String(number + 1)));
    row(
      `Changes between the runs ${number} and ${number + 1}`,
      changes.join("<br>") || "none",
      "none",
      changes.length === 0,
    );
  }
}
