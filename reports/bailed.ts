/** In a run that `--bail` stopped, every scenario that did not fail is blocked. A list of those would hide the failure. */
import type { ScenarioVerdict } from "../evidence-schema/verdict.ts";
import { nameScenarios } from "./scenario-names.ts";
import { count } from "./text.ts";

interface Folded {
  /** The scenarios that are still shown rule by rule. */
  readonly shown: ScenarioVerdict[];
  /** Rows for the closing table, which account for the other scenarios. */
  readonly rows: [string, string | undefined][];
}

function isUnplayed({ id, rules }: ScenarioVerdict): boolean {
  return rules.some((rule) => rule.id === `${id}/completes` && rule.code === "not-observed");
}

function needsALook(scenario: ScenarioVerdict): boolean {
  const unpassed = scenario.rules.filter(({ result }) => result !== "pass");
  if (isUnplayed(scenario)) return unpassed.some(({ result }) => result === "fail");
  return unpassed.some(({ status }) => status === "required");
}

export function foldBailed(scenarios: readonly ScenarioVerdict[]): Folded {
  const shown = scenarios.filter(needsALook);
  const others = scenarios.filter((scenario) => !shown.includes(scenario));
  const unplayed = others.filter(isUnplayed).map(({ id }) => id);
  const unfailed = others.length - unplayed.length;
  const allIds = scenarios.map(({ id }) => id);
  const names = `${count(unplayed.length, "scenario")}, or not to the end: ${nameScenarios(unplayed, allIds)}`;
  const ofUnfailed = unfailed > 0 ? `, after ${count(unfailed, "scenario")} in which every required rule held` : "";
  return {
    shown,
    rows: [
      ["Stopped", `by --bail${ofUnfailed}`],
      ["Not played", unplayed.length > 0 ? names : undefined],
    ],
  };
}
