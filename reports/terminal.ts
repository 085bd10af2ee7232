/** A verdict for people. The last lines say the result and what to do next. */
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Entry } from "../evidence-schema/record.ts";
import type { Result, RuleVerdict, ScenarioVerdict, Verdict } from "../evidence-schema/verdict.ts";
import { citedEntries, describeEntry } from "./excerpt.ts";
import { facts, summary } from "./summary.ts";
import { clip, type Paint, plain, type Style } from "./text.ts";

const MARKS: Record<Result, string> = { pass: "✓", fail: "✗", blocked: "?" };
const COLOURS: Record<Result, Style> = { pass: "green", fail: "red", blocked: "yellow" };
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

/** `extra` are more rows for the closing table. */
export async function renderVerdict(
  verdict: Verdict,
  evidence: Evidence,
  extra: readonly [string, string | undefined][],
  options: TerminalOptions,
): Promise<string> {
  const { result, scenarios, blockers } = verdict;
  const entries = await citedEntries(verdict, evidence, ENTRIES_SHOWN);
  // When nothing was observed, a list of rules would only hide the cause.
  const observed = scenarios.some(({ rules }) => rules.some(({ code }) => code !== "not-observed"));
  // In a long list, rules that hold are not shown, and the worst comes last, where it stays on screen.
  const detailed = scenarios.length <= DETAILED_UP_TO;
  const ordered = detailed ? scenarios : scenarios.toSorted(worstLast);
  const lines = [
    "",
    ...(observed ? ordered.flatMap((scenario) => scenarioLines(scenario, entries, options, detailed)) : []),
    ...(detailed ? [] : [""]),
    ...[...facts(verdict), ...extra].flatMap(([name, value]) => (value ? [`${name.padEnd(10)} ${plain(value)}`] : [])),
    "",
    `${options.paint(COLOURS[result], options.paint("bold", result.toUpperCase()))}  ${summary(verdict)}`,
    ...blockers.flatMap(({ code, reason, advice }) => [
      `  ${options.paint("bold", code)}: ${plain(reason)}`,
      `    What to do: ${advice}`,
    ]),
  ];
  return `${lines.join("\n").replace(/^\n+/, "\n")}\n`;
}
