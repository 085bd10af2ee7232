/** A scenario's rules, and all that is known of the chosen one. */
import type { RuleVerdict, ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import { failuresAmong } from "../failures.ts";
import type { PageData, Told } from "../page-data.ts";
import { button, lines, link, MARKS, make } from "./dom.ts";
import { severityBadge, tone } from "./overview.ts";

/** Shows the entry with this number in the timeline. */
type Jump = (seq: number) => void;

export function orderedRules({ rules }: ScenarioVerdict): RuleVerdict[] {
  const withResult = (wanted: string): RuleVerdict[] => rules.filter(({ result }) => result === wanted);
  return [...failuresAmong(rules), ...withResult("blocked"), ...withResult("pass")];
}

function stepList(steps: readonly Told[], jump: Jump): HTMLElement | undefined {
  const items = steps.map(({ seq, text, shows }) =>
    make(
      "li",
      shows ? "cited" : "",
      button(text, () => jump(seq)),
    ),
  );
  return items.length > 0 ? make("div", "steps", make("h3", "", "Steps"), make("ol", "", ...items)) : undefined;
}

function comparison(rule: RuleVerdict, steps: readonly Told[], jump: Jump): HTMLElement | undefined {
  const { result, symptom, promise, expected = "", found = "", note, reason, entries = [] } = rule;
  if (result === "pass") return undefined;
  if (result === "blocked") return make("p", "dim", `Not judged: ${reason}`);
  const side = (title: string, ...content: (Node | string)[]): HTMLElement =>
    make("div", "", make("h3", "", title), ...content);
  return make(
    "div",
    "comparison",
    symptom ? make("p", "promise", `The promise: ${promise}.`) : undefined,
    side("Expected", lines(expected)),
    side("Found", lines(found), note ? make("p", "dim", note) : ""),
    side("Entries", ...entries.map((seq) => button(`#${seq}`, () => jump(seq)))),
    stepList(steps, jump),
  );
}

export function about(data: PageData, scenario: ScenarioVerdict, chosen: RuleVerdict | undefined, jump: Jump): Node[] {
  const items = orderedRules(scenario).map((rule) => {
    const name = `${MARKS[rule.result]} ${rule.id.split("/")[1]}${rule.status === "proposed" ? " (proposed)" : ""}`;
    const details = rule === chosen ? comparison(rule, data.steps[rule.id] ?? [], jump) : undefined;
    const item = make(
      "li",
      "",
      link(rule.id, tone(rule), name),
      severityBadge(rule),
      ` ${rule.symptom ?? rule.promise}`,
      details,
    );
    return Object.assign(item, { ariaCurrent: String(rule === chosen) });
  });
  const command = data.rerun[scenario.id];
  return [
    make("h2", "", `${scenario.id}: ${scenario.title}`),
    make("p", "dim", scenario.scope),
    make("ul", "", ...items),
    make("p", "", command && "Rerun: ", command && make("code", "command", command)),
  ];
}
