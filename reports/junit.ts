/** JUnit XML. A skip would read as harmless, so `blocked` is an error. */
import type { Blocker, RuleVerdict } from "../evidence-schema/verdict.ts";
import type { Subject } from "./html.ts";
import { facts } from "./summary.ts";
import { count, plain } from "./text.ts";

interface Case {
  readonly name: string;
  readonly outcome: "failure" | "error" | "system-out" | undefined;
  readonly message: string;
  readonly lines: readonly string[];
}

/** Lone surrogates, U+FFFE and U+FFFF cannot stand in XML even when escaped, so they are replaced. */
function xml(text: string): string {
  return plain(text)
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd");
}

/** A proposed rule does not count, so its finding is only output. */
function outcomeOf({ result, status }: RuleVerdict): Case["outcome"] {
  if (result === "pass") return undefined;
  if (status === "proposed") return "system-out";
  return result === "fail" ? "failure" : "error";
}

function ruleCase(rule: RuleVerdict, rerun: string | undefined): Case {
  const { id, status, result, promise, reason = "", note, advice } = rule;
  return {
    name: `${id}${status === "proposed" ? ` (proposed: ${result})` : ""}`,
    outcome: outcomeOf(rule),
    message: reason,
    lines: [promise, reason, note, advice, rerun && `Rerun: ${rerun}`].filter((line) => line !== undefined),
  };
}

function blockerCase({ code, reason, advice }: Blocker): Case {
  return { name: `blocked: ${code}`, outcome: "error", message: reason, lines: [reason, advice] };
}

function counts(cases: readonly Case[]): string {
  const of = (outcome: string): number => cases.filter((each) => each.outcome === outcome).length;
  return `tests="${cases.length}" failures="${of("failure")}" errors="${of("error")}" skipped="0"`;
}

function suite([name, cases]: readonly [string, readonly Case[]]): string[] {
  const elements = cases.map(({ outcome, message, lines, ...test }) => {
    const open = `${outcome}${outcome === "system-out" ? "" : ` message="${xml(message)}"`}`;
    const inner = outcome ? `<${open}>${lines.map(xml).join("\n")}</${outcome}>` : "";
    return `    <testcase classname="${xml(name)}" name="${xml(test.name)}">${inner}</testcase>`;
  });
  return [`  <testsuite name="${xml(name)}" ${counts(cases)}>`, ...elements, "  </testsuite>"];
}

export function renderJunit({ verdict, rerun }: Subject): string {
  // What was observed in a blocked run is no failure of the candidate's.
  const asErrorIfBlocked = (each: Case): Case =>
    verdict.result === "blocked" && each.outcome === "failure" ? { ...each, outcome: "error" } : each;
  // A reader of test names alone must still see that a run proves less than it seems to.
  const labels: string[] = [verdict.result];
  if (verdict.selfApproved) labels.push("self-approved");
  if (verdict.omitted.length > 0) labels.push(`${count(verdict.omitted.length, "scenario")} left out`);
  const name = labels.join(", ");
  const factLines = facts(verdict).flatMap(([fact, value]) => (value ? `${fact}: ${value}` : []));
  const about: Case = { name, outcome: "system-out", message: "", lines: factLines };
  const suites = [
    ["run", [about, ...verdict.blockers.map(blockerCase)]] as const,
    ...verdict.scenarios.map(
      ({ id, rules }) => [id, rules.map((rule) => asErrorIfBlocked(ruleCase(rule, rerun[id])))] as const,
    ),
  ];
  const all = suites.flatMap(([, cases]) => cases);
  const lines = [`<testsuites name="assay" ${counts(all)}>`, ...suites.flatMap(suite), "</testsuites>"];
  return `<?xml version="1.0" encoding="UTF-8"?>\n${lines.join("\n")}\n`;
}
