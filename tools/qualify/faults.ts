/** Plays the wrong cases that are faults of the reference server. */
import { availableParallelism } from "node:os";
import { causeOf } from "../../evidence-schema/blocked.ts";
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Qualification } from "../../evidence-schema/qualification.ts";
import { count } from "../../reports/text.ts";
import { type TrialTerms, trial } from "./trial.ts";

export function faultsNamedBy({ rules }: ScenarioSpec): string[] {
  return rules.flatMap(({ wrongCases }) => wrongCases);
}

/** By fault, the rules that failed with it. `folder` has the reference server. */
export async function tryFaults(
  terms: TrialTerms,
  folder: string,
  scenarios: readonly ScenarioSpec[],
): Promise<Qualification["faults"]> {
  const scenariosWith = (fault: string): ScenarioSpec[] =>
    scenarios.filter((each) => faultsNamedBy(each).includes(fault));
  const faults = [...new Set(scenarios.flatMap(faultsNamedBy))].sort();
  if (faults.length > 0) terms.say(`Playing ${count(faults.length, "fault")} of the reference server`);
  const failed: Qualification["faults"] = Object.fromEntries(faults.map((fault) => [fault, []]));
  const play = async (fault: string): Promise<void> => {
    const { rules } = await trial(terms, { kind: "reference", folder, faults: [fault] }, scenariosWith(fault));
    failed[fault] = [...rules.values()].filter(({ result }) => result === "fail").map(({ id }) => id);
  };

  // Released clients take whole cores, and a stall says nothing of a rule. Such cases get the machine to themselves.
  const alone = faults.filter((fault) => scenariosWith(fault).some(({ client }) => client));
  const waiting = faults.filter((fault) => !alone.includes(fault));
  const work = async (): Promise<void> => {
    for (let fault = waiting.shift(); fault; fault = waiting.shift()) {
      await play(fault).catch((error: unknown) => {
        if (causeOf(error).code !== "controller-stalled") throw error;
        alone.push(fault);
      });
    }
  };
  const outcomes = await Promise.allSettled(Array.from({ length: Math.min(availableParallelism() + 3, 8) }, work));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  for (const fault of alone) await play(fault);
  return failed;
}
