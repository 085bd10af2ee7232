/** A verdict for people. The last lines say the result and what to do next. */
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Entry } from "../evidence-schema/record.ts";
import type { Result, RuleVerdict, ScenarioVerdict, Verdict } from "../evidence-schema/verdict.ts";
import { describeEntry, entriesAt } from "./excerpt.ts";
import { clip, count, type Paint, plain, type Style } from "./text.ts";

const MARKS: Record<Result, string> = { pass: "✓", fail: "✗", blocked: "?" };
const COLOURS: Record<Result, Style> = { pass: "green", fail: "red", blocked: "yellow" };
const ENTRIES_SHOWN = 4;
const DETAILED_UP_TO = 8;

export interface Look {
  readonly paint: Paint;
  readonly width: number;
}

function ruleLines(rule: RuleVerdict, entries: ReadonlyMap<number, Entry>, { paint, width }: Look): string[] {
  const proposed = rule.status === "proposed";
  const mark = paint(proposed && rule.result === "fail" ? "yellow" : COLOURS[rule.result], MARKS[rule.result]);
  const name = `${rule.id.split("/")[1]}${proposed ? " (proposed)" : ""}`.padEnd(22);
  if (rule.result === "pass") return [`  ${mark} ${name} ${paint("dim", plain(rule.promise))}`];
  if (rule.result === "blocked")
    return [`  ${mark} ${name} ${paint("dim", `not judged: ${plain(rule.reason ?? "")}`)}`];
  const proof = (rule.entries ?? []).slice(0, ENTRIES_SHOWN).flatMap((seq) => entries.get(seq) ?? []);
  return [
    `  ${mark} ${paint("bold", name)} ${plain(rule.promise)}`,
    `      expected  ${clip(plain(rule.expected ?? ""), 600)}`,
    `      found     ${clip(plain(rule.found ?? ""), 600)}`,
    ...proof.map((entry) => `      ${paint("dim", clip(plain(describeEntry(entry)), width - 7))}`),
  ];
}

function scenarioLines(
  scenario: ScenarioVerdict,
  entries: ReadonlyMap<number, Entry>,
  look: Look,
  detailed: boolean,
): string[] {
  const { id, title, result, rules } = scenario;
  const head = `${look.paint(COLOURS[result], result.padEnd(7))} ${look.paint("bold", id)}  ${plain(title)}`;
  // Rules that only lack their observation follow from whatever stopped the scenario. One line is enough for them.
  const idle = rules.filter(({ code }) => code === "not-observed");
  const folded = idle.length > 1 ? idle : [];
  const shown = rules
    .filter((rule) => !folded.includes(rule) && (detailed || rule.result !== "pass"))
    .flatMap((rule) => ruleLines(rule, entries, look));
  const names = folded.map((rule) => rule.id.split("/")[1]).join(", ");
  const rest = `  ${look.paint("yellow", MARKS.blocked)} ${look.paint("dim", `not reached: ${names}`)}`;
  return [head, ...shown, ...(names ? [rest] : []), ...(detailed ? [""] : [])];
}

function gravity({ result, rules }: ScenarioVerdict): number {
  return 2 * ["pass", "blocked", "fail"].indexOf(result) + Number(rules.some((rule) => rule.result !== "pass"));
}

function summary({ result, scenarios, blockers, omitted }: Verdict): string {
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter(({ status }) => status === "required");
  const failed = rules.filter((rule) => rule.result === "fail");
  const counting = failed.filter(({ status }) => status === "required").map(({ id }) => id);
  const proposed = failed.length - counting.length;
  const aside = proposed > 0 ? ` ${count(proposed, "proposed rule")} failed without counting.` : "";
  if (result === "pass")
    return `All ${required.length} required rules hold.${aside}${omitted.length > 0 ? ` ${count(omitted.length, "scenario")} left out.` : ""}`;
  if (result === "fail")
    return `${counting.length} of ${required.length} required rules failed: ${counting.join(", ")}.${aside}`;
  return `Neither pass nor fail, for ${blockers.length === 1 ? "this reason" : "these reasons"}:`;
}

function facts(verdict: Verdict): [string, string | undefined][] {
  const { candidate, source, sandboxed, selfApproved, approval, repository, stages = [], omitted } = verdict;
  const artifact = candidate?.artifact ? `, sha256 ${candidate.artifact.slice(0, 12)}` : "";
  const timings = stages.map((each) =>
    each.outcome === "unknown"
      ? `${each.stage} unknown`
      : `${each.stage} ${each.seconds.toFixed(1)} s${each.cache === "warm" ? " (warm)" : ""}`,
  );
  return [
    ["Candidate", candidate && `${candidate.kind} ${clip(candidate.revision, 200)}${artifact}`],
    [
      "Source",
      source?.kind === "git" ? `${source.ref} of ${source.location}, tree ${source.tree.slice(0, 12)}` : undefined,
    ],
    ["Merge", source?.kind === "git" && source.merge ? `${source.merge.head} into ${source.merge.base}` : undefined],
    ["Sandbox", sandboxed === false && candidate?.kind !== "reference" ? "none, and no memory cap" : undefined],
    [
      "Approval",
      selfApproved
        ? "self-approved, with throw-away keys"
        : approval && `${approval.slice(0, 12)}${repository ? `, for ${repository}` : ""}`,
    ],
    ["Left out", omitted.length > 8 ? count(omitted.length, "scenario") : omitted.join(", ")],
    ["Stages", timings.join(", ")],
  ];
}

/** `extra` are more rows for the closing table. */
export function renderVerdict(
  verdict: Verdict,
  evidence: Evidence,
  extra: readonly [string, string | undefined][],
  look: Look,
): string {
  const { result, scenarios, blockers } = verdict;
  const named = scenarios.flatMap(({ rules }) => rules.flatMap(({ entries = [] }) => entries.slice(0, ENTRIES_SHOWN)));
  const entries = entriesAt(evidence, new Set(named));
  // When nothing was observed, a list of rules would only hide the cause.
  const observed = scenarios.some(({ rules }) => rules.some(({ code }) => code !== "not-observed"));
  // In a long list, rules that hold are not shown, and the worst comes last, where it stays on screen.
  const detailed = scenarios.length <= DETAILED_UP_TO;
  const ordered = detailed
    ? scenarios
    : scenarios.toSorted((a, b) => gravity(a) - gravity(b) || (a.id < b.id ? -1 : 1));
  const lines = [
    "",
    ...(observed ? ordered.flatMap((scenario) => scenarioLines(scenario, entries, look, detailed)) : []),
    ...(detailed ? [] : [""]),
    ...[...facts(verdict), ...extra].flatMap(([name, value]) => (value ? [`${name.padEnd(10)} ${plain(value)}`] : [])),
    "",
    `${look.paint(COLOURS[result], look.paint("bold", result.toUpperCase()))}  ${summary(verdict)}`,
    ...blockers.flatMap(({ code, reason, advice }) => [
      `  ${look.paint("bold", code)}: ${plain(reason)}`,
      `    What to do: ${advice}`,
    ]),
  ];
  return `${lines.join("\n").replace(/^\n+/, "\n")}\n`;
}
