/** Tries a rule's edits on the record of a good run, with no server. */
import { loadBundle, nonceOf } from "../../contracts/kit/host.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { TriedCase } from "../../evidence-schema/qualification.ts";
import { scenarioOfRule } from "../../evidence-schema/selection.ts";
import type { Edit } from "../../evidence-schema/wrong-cases.ts";
import { editRecording, UnusableEdit } from "./edit-recording.ts";
import { type Recording, readRecordings } from "./recording.ts";
import { type Setting, simulate } from "./simulate.ts";
import type { Trial } from "./trial.ts";

export type EditOutcome = Omit<TriedCase, "name">;
/** Gives the rule's result once these edits, which may be none, have been applied to its scenario's record. */
export type TryEdits = (rule: string, edits: readonly Edit[]) => Promise<EditOutcome>;

function hasEdits({ rules }: ScenarioSpec): boolean {
  return rules.some(
    ({ goodCase, otherWrongCases = [] }) => goodCase || otherWrongCases.some((each) => "edits" in each),
  );
}

async function tryOn(
  setting: Setting,
  recording: Recording,
  rule: string,
  edits: readonly Edit[],
): Promise<EditOutcome> {
  const begin = recording[0]?.entry;
  if (begin?.kind !== "begin") throw new UnusableEdit("The scenario was not played.");
  const nonce = (name: string): string => nonceOf(setting.seed, begin, `${begin.scenario}/${name}`);
  const finding = await simulate(setting, editRecording(recording, edits, nonce), rule);
  if (finding.result === "pass") return { result: "pass" };
  if (finding.result === "blocked") return { result: "blocked", reason: `The rule is not judged. ${finding.reason}` };
  return { result: "fail", reason: `expected ${finding.expected}, got ${finding.found}` };
}

export async function editorOf(bundle: Buffer, { evidence, seed, configuration, scenarios }: Trial): Promise<TryEdits> {
  const edited = scenarios.filter(hasEdits).map(({ id }) => id);
  const recordings = edited.length > 0 ? await readRecordings(evidence, edited) : new Map<string, Recording>();
  const setting = { program: loadBundle(bundle, sha256(bundle)).program, seed, configuration };
  return (rule, edits) =>
    tryOn(setting, recordings.get(scenarioOfRule(rule)) ?? [], rule, edits).catch((error: unknown) => {
      if (error instanceof UnusableEdit) return { result: "blocked", reason: error.message };
      throw error;
    });
}
