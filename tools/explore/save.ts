/** Saves what a search has found, so that it can be played again and made into a scenario. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Sequence } from "../../contracts/agent-server/explore/sequence.ts";
import { oneLine, scenarioFile } from "../../contracts/agent-server/explore/written.ts";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { scenarioOfRule } from "../../evidence-schema/selection.ts";
import type { Discovery } from "../../reports/exploration.ts";
import { clip, plain } from "../../reports/text.ts";
import { rerunOfAll, reruns } from "../report/rerun.ts";
import type { Found } from "./finding.ts";

export type Saved = Pick<Discovery, "folder" | "rerun" | "shrunk">;

/** `flags` are those of the search that a rerun needs too. Gives the command of that rerun, if there is evidence. */
export async function save(
  finding: Found<Sequence>,
  folder: string,
  flags: readonly string[],
): Promise<string | undefined> {
  const { sequence, failure, round } = finding.best;
  const id = scenarioOfRule(failure.id);
  const notes = [
    `Found by \`assay explore\`: ${finding.about.cause}`,
    `Promise:  ${failure.promise}`,
    `Expected: ${failure.expected}`,
    `Found:    ${failure.found}`,
  ].map((note) => clip(plain(note), 300));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "scenario.ts"), scenarioFile(id, sequence, notes));
  if (!round) return undefined;

  const bundle = join(folder, "bundle.json");
  const judged = { verdict: round.verdict, out: join(folder, "evidence"), flags: [...flags, "--bundle", bundle] };
  writeFileSync(bundle, round.bundle);
  await writeFolder(round.evidence, judged.out);
  // A failure that did not show again may need the sequences that were played beside it.
  return finding.kind() === "unreproduced" ? rerunOfAll(judged) : reruns(judged)[id];
}

/** A finding as the report has it. One that was set aside is not saved. */
export function discoveryOf(finding: Found<Sequence>, saved: Saved | undefined): Discovery {
  const { about, seen, repeats, best } = finding;
  return {
    ...about,
    seconds: Math.round(about.seconds),
    promise: best.failure.promise,
    expected: best.failure.expected,
    found: best.failure.found,
    seen,
    sequence: best.sequence,
    summary: oneLine(best.sequence),
    shrunk: saved?.shrunk ?? false,
    kind: finding.kind(),
    repeats,
    folder: saved?.folder,
    rerun: saved?.rerun,
  };
}
