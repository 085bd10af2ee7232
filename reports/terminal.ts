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
import { failuresAmong, headlineOf, rulesIn, worstScenarioFirst } from "./failures.ts";
import type { Told } from "./page-data.ts";
import { stepsOfFailures } from "./steps.ts";
import { facts, summary } from "./summary.ts";
import { clip, clipInMiddle, type Paint, plain, type Style } from "./text.ts";

const MARKS: Record<Result, string> = { pass: "✓", fail: "✗", blocked: "?" };
export const COLOURS: Record<Result, Style> = { pass: "green", fail: "red", blocked: "yellow" };
const ENTRIES_SHOWN = 4;
const DETAILED_UP_TO = 8;
const FAILURES_WITH_STEPS = 10;
const STEPS_SHOWN = 20;
const WORST_NAMED = 5;

export interface TerminalOptions {
  readonly paint: Paint;
  readonly width: number;
  /** For each scenario, the command that plays it again. */
  readonly rerun: Readonly<Record<string, string>>;
}

/** What the record has on each failure, by rule. */
interface Details {
  readonly entries: ReadonlyMap<string, Entry[]>;
  readonly steps: ReadonlyMap<string, Told[]>;
}

function stepLines(steps: readonly Told[], { paint, width }: TerminalOptions): string[] {
  const lines = steps.map(({ text, shows }, index) => {
    const line = `${shows ? "→" : " "} ${String(index + 1).padStart(2)}. ${plain(text)}`;
    return `      ${shows ? clip(line, width - 7) : paint("dim", clipInMiddle(line, width - 7))}`;
  });
  const leftOut = lines.length - STEPS_SHOWN;
  if (lines.length === 0) return [];
  if (leftOut <= 0) return ["      steps", ...lines];
  return [`      steps, after ${leftOut} that the report has`, ...lines.slice(leftOut)];
}

function ruleLines(rule: RuleVerdict, { entries, steps }: Details, options: TerminalOptions): string[] {
  const { paint, width } = options;
  const proposed = rule.status === "proposed";
  const mark = paint(proposed && rule.result === "fail" ? "yellow" : COLOURS[rule.result], MARKS[rule.result]);
  const name = `${rule.id.split("/")[1]}${proposed ? " (proposed)" : ""}`.padEnd(22);
  if (rule.result === "pass") return [`  ${mark} ${name} ${paint("dim", plain(rule.promise))}`];
  if (rule.result === "blocked")
    return [`  ${mark} ${name} ${paint("dim", `not judged: ${plain(rule.reason ?? "")}`)}`];
  const severity = rule.severity ? `${paint("bold", rule.severity.toUpperCase())}: ` : "";
  const proof = entries.get(rule.id) ?? [];
  return [
    `  ${mark} ${paint("bold", name)} ${severity}${plain(rule.symptom ?? rule.promise)}`,
    ...(rule.symptom ? [`      promise   ${plain(rule.promise)}`] : []),
    `      expected  ${clip(plain(rule.expected ?? ""), 600)}`,
    `      found     ${clip(plain(rule.found ?? ""), 600)}`,
    ...(rule.note ? [`      note      ${clip(plain(rule.note), 600)}`] : []),
    ...proof.map((entry) => `      ${paint("dim", clip(plain(describeEntry(entry)), width - 7))}`),
    ...stepLines(steps.get(rule.id) ?? [], options),
  ];
}

function scenarioLines(
  scenario: ScenarioVerdict,
  details: Details,
  options: TerminalOptions,
  detailed: boolean,
): string[] {
  const { id, title, result, rules } = scenario;
  const head = `${options.paint(COLOURS[result], result.padEnd(7))} ${options.paint("bold", id)}  ${plain(title)}`;
  // Rules that only lack their observation follow from whatever stopped the scenario. One line is enough for them.
  const unobserved = rules.filter(({ code }) => code === "not-observed");
  const folded = unobserved.length > 1 ? unobserved : [];
  const shown = rules.filter((rule) => !folded.includes(rule) && (detailed || rule.result !== "pass"));
  const ordered = [...failuresAmong(shown), ...shown.filter((rule) => rule.result !== "fail")];
  const lines = [head, ...ordered.flatMap((rule) => ruleLines(rule, details, options))];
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

/** After a long list, the worst failures have scrolled away, so they are named again. */
function worstLines(verdict: Verdict, { paint, width }: TerminalOptions): string[] {
  const worst = failuresAmong(rulesIn(verdict)).slice(0, WORST_NAMED);
  if (verdict.scenarios.length <= DETAILED_UP_TO || worst.length === 0) return [];
  const lines = worst.map((rule) => {
    const marks = [rule.severity, rule.status].filter((mark) => mark !== undefined).join(", ");
    return clip(`  ${MARKS.fail} ${rule.id} (${marks}): ${plain(headlineOf(rule))}`, width);
  });
  return [paint("bold", "The worst failures:"), ...lines, ""];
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
  // In a long list, rules that hold are not shown.
  const detailed = scenarios.length <= DETAILED_UP_TO;
  const failures = failuresAmong(rulesIn({ scenarios }));
  const explained = failures.filter(({ status }) => detailed || status === "required").slice(0, FAILURES_WITH_STEPS);
  const details = { entries, ...(await stepsOfFailures(explained, evidence)) };
  const ordered = scenarios.toSorted(worstScenarioFirst);
  const lines = observed ? ordered.flatMap((scenario) => scenarioLines(scenario, details, options, detailed)) : [];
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
    ...worstLines({ ...verdict, scenarios: shown }, options),
    ...tableLines([...facts(verdict), ...rows, ...extra]),
    "",
    `${paint(COLOURS[result], paint("bold", result.toUpperCase()))}  ${summary(verdict)}`,
    ...blockerLines(blockers, paint),
  ];
  return `${lines.join("\n").replace(/^\n+/, "\n")}\n`;
}
