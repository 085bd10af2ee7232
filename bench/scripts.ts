/** Exports each failure of a release's run as a script, and runs the script on that release and on one that keeps the rule. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_PATH } from "../controller/hosting/launcher.ts";
import { failuresAmong, rulesIn } from "../reports/failures.ts";
import { approvedBundleOf, type JudgedEvidence, judgeToShow } from "../tools/judge/paths.ts";
import { recordedPlays } from "../tools/report/one-failure.ts";
import { NotExportable, reproScript } from "../tools/repro/script.ts";
import { row, SCRATCH, scratch } from "./bench.ts";
import { meter } from "./meter.ts";
import { unconfinedInstall } from "./starts.ts";

const SIDE_BY_SIDE = 3;

interface Trial {
  readonly rule: string;
  readonly script: string;
  readonly release: string;
  readonly wanted: 0 | 1;
}

function releaseOf({ verdict }: JudgedEvidence): string {
  return verdict.candidate?.revision ?? "";
}

/** By rule, the script's file. */
async function exportAll(
  run: JudgedEvidence,
  folder: string,
  isWanted: (rule: string) => boolean,
): Promise<Map<string, string>> {
  const failures = failuresAmong(rulesIn(run.verdict)).filter(({ id }) => isWanted(id));
  const plays = await recordedPlays(run, failures);
  const bundle = await approvedBundleOf(run, {});
  const scripts = new Map<string, string>();
  mkdirSync(folder, { recursive: true });
  for (const rule of failures) {
    const file = join(folder, `${rule.id.replace("/", "+")}.py`);
    try {
      writeFileSync(file, reproScript({ rule, plays, bundle }));
      scripts.set(rule.id, file);
    } catch (error) {
      if (!(error instanceof NotExportable)) throw error;
      console.error(`${rule.id} on ${releaseOf(run)} is not exported, since ${error.message}`);
    }
  }
  row(`Failures of ${releaseOf(run)} that are exported`, `${scripts.size} of ${failures.length}`);
  return scripts;
}

/** Gives the trials that ended as they should. */
async function runAll(trials: readonly Trial[]): Promise<Trial[]> {
  const pythons = new Map<string, string>();
  for (const { release } of trials) {
    if (!pythons.has(release)) pythons.set(release, join(await unconfinedInstall(release), "bin/python"));
  }
  const waiting = [...trials];
  const right: Trial[] = [];
  const work = async (): Promise<void> => {
    for (let trial = waiting.shift(); trial; trial = waiting.shift()) {
      const { rule, script, release, wanted } = trial;
      const options = { env: { TMPDIR: SCRATCH, PATH: SYSTEM_PATH }, statuses: [0, 1, 2] };
      const { status, stdout } = await meter([pythons.get(release) ?? "", "-B", script], options);
      console.error(`${rule} on ${release} exits with ${status}${status === wanted ? "" : `, WRONG:\n${stdout}`}`);
      if (status === wanted) right.push(trial);
    }
  };
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));
  return right;
}

/** `paths` are the evidence of whole runs of two releases. Of the second, only the failures that the first mends are tried. */
export async function scripts(paths: readonly string[], out = scratch()): Promise<void> {
  const [firstPath, secondPath] = paths;
  if (!firstPath || !secondPath) throw new Error("Give --evidence twice: a whole run of each of two releases.");
  const first = await judgeToShow(firstPath, {});
  const second = await judgeToShow(secondPath, {});
  const keeps = (run: JudgedEvidence, rule: string): boolean =>
    rulesIn(run.verdict).some(({ id, result, race }) => id === rule && result === "pass" && !race);

  for (const [run, other] of [
    [second, first],
    [first, second],
  ] as const) {
    const release = releaseOf(run);
    const exported = [...(await exportAll(run, join(out, release), (rule) => run === first || keeps(first, rule)))];
    const mended = exported.filter(([rule]) => keeps(other, rule));
    const right = await runAll([
      ...exported.map(([rule, script]): Trial => ({ rule, script, release, wanted: 1 })),
      ...mended.map(([rule, script]): Trial => ({ rule, script, release: releaseOf(other), wanted: 0 })),
    ]);
    const countOf = (wanted: number): number => right.filter((trial) => trial.wanted === wanted).length;
    row(`Of those, the scripts that exit with 1 on ${release}`, `${countOf(1)}`);
    row(
      `Those that exit with 0 on ${releaseOf(other)}, where it keeps the rule`,
      `${countOf(0)} of ${mended.length}`,
      "all",
      countOf(0) === mended.length,
    );
  }
}
