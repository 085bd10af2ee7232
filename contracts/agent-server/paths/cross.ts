/** Makes one scenario of each promise and each path. */
import { all, type Edit, type Rule, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { realScenario } from "../real-scenario.ts";
import type { Path } from "./paths.ts";
import { tookPath } from "./turns.ts";

/** One promise of the contract, in a form that fits any path. Its main turn has the label "turn". */
export interface Guarantee extends Pick<Scenario, "scope" | "restarts">, Partial<Pick<Scenario, "runs" | "without">> {
  /** The scenarios' ids are FAMILY-VIA-PATH-NUMBER. */
  readonly family: string;
  readonly number: string;
  /** The title, and each rule's promise and symptom, go on from the path's `where`. */
  readonly title: string;
  readonly rules: readonly Rule[];
  /** Variants of the common rules. */
  readonly commonRules?: readonly Rule[];
  drive(stage: Stage, path: Path): Promise<void>;
}

interface Cells {
  readonly of: Guarantee;
  readonly on: readonly Path[];
}

/** Without `rules`, the whole scenario is left out. */
export interface LeftOut extends Cells {
  readonly rules?: readonly string[];
  readonly because: string;
}

/** The rule is proposed on these paths. `goodCase` mends the record of the release that breaks it. */
export interface Broken extends Cells {
  readonly rule: string;
  readonly goodCase: Edit[];
}

export interface Table {
  readonly guarantees: readonly Guarantee[];
  readonly paths: readonly Path[];
  readonly leftOut: readonly LeftOut[];
  readonly broken: readonly Broken[];
}

/** No rule holds unless the scenario's turn has really taken the path. */
function ruleOnPath(general: Rule, path: Path, fault: Broken | undefined): Rule {
  return rule({
    ...general,
    ...(fault ? { status: "proposed", goodCase: fault.goodCase } : {}),
    promise: `${path.where}, ${general.promise}`,
    symptom: general.symptom && `${path.where}, ${general.symptom}`,
    check: (record) => all(general.check(record), () => tookPath(record, path, "turn")),
  });
}

function scenariosOfCell(table: Table, guarantee: Guarantee, path: Path): Scenario[] {
  const isThisCell = ({ of, on }: Cells): boolean => of === guarantee && on.includes(path);
  const leftOut = table.leftOut.filter(isThisCell);
  if (leftOut.some(({ rules }) => rules === undefined)) return [];

  const { family, number, title, rules, commonRules = [], drive, ...settings } = guarantee;
  const faults = table.broken.filter(isThisCell);
  const rulesOnPath = rules
    .filter(({ name }) => !leftOut.some((entry) => entry.rules?.includes(name)))
    .map((general) => {
      const fault = faults.find((entry) => entry.rule === general.name);
      return ruleOnPath(general, path, fault);
    });
  const scenario = realScenario({
    // A scenario has one short conversation, and no terminal.
    ...settings,
    id: `${family}-VIA-${path.name}-${number}`,
    title: `${path.where}, ${title}`,
    drive: (stage) => drive(stage, path),
    rules: [...rulesOnPath, ...commonRules],
  });
  return [scenario];
}

/** A mistyped name would leave a rule required, or judged on a path where it makes no sense. */
function checkNames({ leftOut, broken }: Table): void {
  const named = [...leftOut, ...broken.map(({ of, rule: name }) => ({ of, rules: [name] }))];
  for (const { of, rules = [] } of named) {
    const unknown = rules.find((name) => !of.rules.some((known) => known.name === name));
    if (unknown) throw new Error(`the table of paths names the rule "${unknown}", which ${of.family} does not have`);
  }
}

export function cross(table: Table): Scenario[] {
  checkNames(table);
  return table.guarantees.flatMap((guarantee) =>
    table.paths.flatMap((path) => scenariosOfCell(table, guarantee, path)),
  );
}
