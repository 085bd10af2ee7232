/** One failure of a run, as a bug report or as a script. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { scenarioOfRule } from "../../evidence-schema/selection.ts";
import { partsOf } from "../../evidence-schema/shards.ts";
import { didYouMean } from "../../evidence-schema/suggestions.ts";
import type { RuleVerdict, Verdict } from "../../evidence-schema/verdict.ts";
import { checkChain } from "../../judge/chain.ts";
import { rulesIn } from "../../reports/failures.ts";
import { approvedBundleOf, type JudgedEvidence, type Showing } from "../judge/paths.ts";
import { readRecordings } from "../qualify/recording.ts";
import { NotExportable, type Plays, reproScript } from "../repro/script.ts";

export function failureNamed(id: string, verdict: Verdict): RuleVerdict {
  const rules = rulesIn(verdict);
  const rule = rules.find((each) => each.id === id);
  if (!rule)
    throw new UsageError(
      `The run has judged no rule ${id}. ${didYouMean(
        id,
        rules.map((each) => each.id),
      )}`,
    );
  if (rule.result === "pass") throw new UsageError(`${id} holds in this run, so there is no failure to hand over.`);
  if (rule.result === "blocked") throw new UsageError(`${id} was not judged in this run: ${rule.reason}`);
  return rule;
}

/** What each part of the run recorded of these failures' scenarios. */
export function recordedPlays(
  { evidence, owners }: JudgedEvidence,
  failures: readonly RuleVerdict[],
): Promise<Plays[]> {
  const scenarios = failures.map(({ id }) => scenarioOfRule(id));
  const playsOf = async (part: Evidence): Promise<Plays> => ({
    recordings: await readRecordings(part, scenarios),
    seed: (await checkChain(part, owners)).binding?.predicate.seed ?? "",
  });
  return Promise.all(partsOf(evidence).map(playsOf));
}

export async function scriptOf(judged: JudgedEvidence, rule: RuleVerdict, named: Showing): Promise<string> {
  try {
    return reproScript({
      rule,
      plays: await recordedPlays(judged, [rule]),
      bundle: await approvedBundleOf(judged, named),
    });
  } catch (error) {
    if (!(error instanceof NotExportable)) throw error;
    throw new UsageError(
      `${rule.id} cannot be exported as a script, since ${error.message}. \`--out bug.md\` gives its steps.`,
    );
  }
}
