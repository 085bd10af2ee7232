/** The scenarios in the order of the menu, with their rows, and which of them a search finds. */
import type { RuleVerdict, ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import { worstScenarioFirst } from "../failures.ts";
import type { PageData, Row } from "../page-data.ts";

/** A look that is repeated within this time is a round of a poll. */
const POLL_MS = 2000;

export interface Listed {
  readonly scenario: ScenarioVerdict;
  /** Its own rows, and the rows of no scenario that came while it was under way. */
  readonly rows: readonly Row[];
}

function rowsByScenario(rows: readonly Row[]): Map<string, Row[]> {
  const last = new Map(rows.map((row) => [row.scenario, row]));
  const byScenario = new Map<string, Row[]>();
  const underWay = new Set<Row[]>();
  for (const row of rows) {
    if (!row.scenario) {
      for (const own of underWay) if (own[0]?.place?.startsWith(row.place ?? "")) own.push(row);
    } else {
      const own = byScenario.get(row.scenario) ?? [];
      byScenario.set(row.scenario, own);
      own.push(row);
      if (last.get(row.scenario) === row) underWay.delete(own);
      else underWay.add(own);
    }
  }
  return byScenario;
}

export function listScenarios({ verdict, rows }: PageData): Listed[] {
  const rowsOf = rowsByScenario(rows);
  return verdict.scenarios
    .toSorted(worstScenarioFirst)
    .map((scenario) => ({ scenario, rows: rowsOf.get(scenario.id) ?? [] }));
}

/** Of each poll, only the last round is left, and any round that is cited. */
export function withoutPolls(rows: readonly Row[], cited: readonly number[]): Row[] {
  const lastLooks = new Map<string, Row>();
  const repeatedSteps = new Set<number | undefined>();
  for (const row of rows.filter(({ isLook }) => isLook)) {
    const earlier = lastLooks.get(row.head);
    if (earlier && row.ms - earlier.ms < POLL_MS) repeatedSteps.add(earlier.step);
    lastLooks.set(row.head, row);
  }
  for (const { seq, step } of rows) if (cited.includes(seq)) repeatedSteps.delete(step);
  return rows.filter(({ step }) => !repeatedSteps.has(step));
}

export class Search {
  private readonly pattern: RegExp;

  constructor(readonly query: string) {
    this.pattern = new RegExp(query.replace(/[^\w]/g, "\\$&"), "i");
  }

  findsIn(...texts: (string | undefined)[]): boolean {
    return texts.some((text) => text !== undefined && this.pattern.test(text));
  }

  rowsAmong(rows: readonly Row[]): Row[] {
    return rows.filter(
      ({ seq, head, body, turns = [], log }) =>
        this.query === `#${seq}` || this.findsIn(head, body, log, ...turns.flat()),
    );
  }

  /** The rule with exactly this id, or else the first whose texts match. */
  ruleAmong(rules: readonly RuleVerdict[]): RuleVerdict | undefined {
    const matches = ({ id, promise, symptom, expected, found, note, reason }: RuleVerdict): boolean =>
      this.findsIn(id, promise, symptom, expected, found, note, reason);
    return rules.find(({ id }) => id === this.query.trim()) ?? rules.find(matches);
  }

  finds({ scenario: { title, scope, rules }, rows }: Listed): boolean {
    return this.findsIn(title, scope) || this.ruleAmong(rules) !== undefined || this.rowsAmong(rows).length > 0;
  }
}
