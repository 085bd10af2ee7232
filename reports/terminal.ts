/** A verdict for people. The last lines say the result and what to do next. */
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Entry } from "../evidence-schema/record.ts";
import {
  type Blocker,
  blockedVerdict,
  type Result,
  type RuleVerdict,
  type ScenarioVerdict,
  type Verdict,
} from "../evidence-schema/verdict.ts";
import { foldBailed } from "./bailed.ts";
import { citedEntries, describeEntry } from "./excerpt.ts";
import { facts, summary } from "./summary.ts";
import { clip, type Paint, plain, type Style } from "./text.ts";

const MARKS: Record<Result, string> = { pass: "✓", fail: "✗", blocked: "?" };
export const COLOURS: Record<Result, Style> = { pass: "green", fail: "red", blocked: "yellow" };
const ENTRIES_SHOWN = 4;
const DETAILED_UP_TO = 8;

export interface TerminalOptions {
  readonly paint: Paint;
  readonly width: number;
  /** For each scenario, the command that plays it again. */
  readonly rerun: Readonly<Record<string, string>>;
}

function ruleLines(
  rule: RuleVerdict,
  entries: ReadonlyMap<string, Entry[]>,
  { paint, width }: TerminalOptions,
): string[] {
  const proposed = rule.status === "proposed";
  const mark = paint(proposed && rule.result === "fail" ? "yellow" : COLOURS[rule.result], MARKS[rule.result]);
  const name = `${rule.id.split("/")[1]}${proposed ? " (proposed)" : ""}`.padEnd(22);
  if (rule.result === "pass") return [`  ${mark} ${name} ${paint("dim", plain(rule.promise))}`];
  if (rule.result === "blocked")
    return [`  ${mark} ${name} ${paint("dim", `not judged: ${plain(rule.reason ?? "")}`)}`];
  const proof = entries.get(rule.id) ?? [];
  return [
    `  ${mark} ${paint("bold", name)} ${plain(rule.promise)}`,
    `      expected  ${clip(plain(rule.expected ?? ""), 600)}`,
    `      found     ${clip(plain(rule.found ?? ""), 600)}`,
    ...(rule.note ? [`      note      ${clip(plain(rule.note), 600)}`] : []),
    ...proof.map((entry) => `      ${paint("dim", clip(plain(describeEntry(entry)), width - 7))}`),
  ];
}

function scenarioLines(
  scenario: ScenarioVerdict,
  entries: ReadonlyMap<string, Entry[]>,
  options: TerminalOptions,
  detailed: boolean,
): string[] {
  const { id, title, result, rules } = scenario;
  const head = `${options.paint(COLOURS[result], result.padEnd(7))} ${options.paint("bold", id)}  ${plain(title)}`;
  // Rules that only lack their observation follow from whatever stopped the scenario. One line is enough for them.
  const unobserved = rules.filter(({ code }) => code === "not-observed");
  const folded = unobserved.length > 1 ? unobserved : [];
  const shown = rules.filter((rule) => !folded.includes(rule) && (detailed || rule.result !== "pass"));
  const lines = [head, ...shown.flatMap((rule) => ruleLines(rule, entries, options))];
  if (folded.length > 0) {
    const names = folded.map((rule) => rule.id.split("/")[1]).join(", ");
    lines.push(`  ${options.paint("yellow", MARKS.blocked)} ${options.paint("dim", `not reached: ${names}`)}`);
  }
  const rerun = options.rerun[id];
  const hasFailure = rules.some((rule) => rule.result === "fail");
  if (rerun && hasFailure) lines.push(`  ${options.paint("dim", "Rerun:")} ${plain(rerun)}`);
  if (detailed) lines.push("");
  return lines;
}

function severity({ result, rules }: ScenarioVerdict): number {
  if (result === "fail") return 3;
  if (result === "blocked") return 2;
  // A scenario that passes may still have a proposed rule that does not hold.
  return rules.some((rule) => rule.result !== "pass") ? 1 : 0;
}

function worstLast(a: ScenarioVerdict, b: ScenarioVerdict): number {
  if (severity(a) !== severity(b)) return severity(a) - severity(b);
  return a.id < b.id ? -1 : 1;
}

/** The scenarios with their rules, and an empty line after them. */
export async function scenarioList(
  scenarios: ScenarioVerdict[],
  evidence: Evidence,
  options: TerminalOptions,
): Promise<string[]> {
  // `citedEntries` takes a verdict, of which it reads only the scenarios.
  const entries = await citedEntries({ ...blockedVerdict(), scenarios }, evidence, ENTRIES_SHOWN);
  // When nothing was observed, a list of rules would only hide the cause.
  const observed = scenarios.some(({ rules }) => rules.some(({ code }) => code !== "not-observed"));
  // In a long list, rules that hold are not shown, and the worst comes last, where it stays on screen.
  const detailed = scenarios.length <= DETAILED_UP_TO;
  const ordered = detailed ? scenarios : scenarios.toSorted(worstLast);
  const lines = observed ? ordered.flatMap((scenario) => scenarioLines(scenario, entries, options, detailed)) : [];
  return detailed ? lines : [...lines, ""];
}

/** A name and its text. A row with no text is not shown. */
export type Row = readonly [string, string | undefined];

export function tableLines(rows: readonly Row[]): string[] {
  return rows.flatMap(([name, value]) => (value ? [`${name.padEnd(10)} ${plain(value)}`] : []));
}

export function blockerLines(blockers: readonly Blocker[], paint: Paint): string[] {
  return blockers.flatMap(({ code, reason, advice }) => [
    `  ${paint("bold", code)}: ${plain(reason)}`,
    `    What to do: ${advice}`,
  ]);
}

/** `extra` are more rows for the closing table. */
export async function renderVerdict(
  verdict: Verdict,
  evidence: Evidence,
  extra: readonly Row[],
  options: TerminalOptions,
): Promise<string> {
  const { result, blockers } = verdict;
  const { paint } = options;
  const { shown, rows } = verdict.bailed ? foldBailed(verdict.scenarios) : { shown: verdict.scenarios, rows: [] };
  const lines = [
    "",
    ...(await scenarioList(shown, evidence, options)),
    ...tableLines([...facts(verdict), ...rows, ...extra]),
    "",
    `${paint(COLOURS[result], paint("bold", result.toUpperCase()))}  ${summary(verdict)}`,
    ...blockerLines(blockers, paint),
  ];
  return `${lines.join("\n").replace(/^\n+/, "\n")}\n`;
}
