/** JUnit XML. A skip would read as harmless, so `blocked` is an error. */
import type { Blocker, RuleVerdict } from "../evidence-schema/verdict.ts";
import { secondsOfScenarios } from "./excerpt.ts";
import type { Subject } from "./html.ts";
import { facts } from "./summary.ts";
import { count, plain } from "./text.ts";

interface Case {
  readonly name: string;
  readonly outcome: "failure" | "error" | "system-out" | undefined;
  readonly message: string;
  readonly lines: readonly string[];
  readonly seconds: number;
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

/** A case keeps its name whatever its result, so that a reader can follow it from run to run. */
function ruleCase(rule: RuleVerdict, rerun: string | undefined, scenarioSeconds: number): Case {
  const { id, status, result, symptom, promise, reason = "", note, advice } = rule;
  const ofProposed = status === "proposed" ? `proposed: ${result}` : undefined;
  return {
    name: id,
    outcome: outcomeOf(rule),
    message: reason,
    lines: [ofProposed, symptom, promise, reason, note, advice, rerun && `Rerun: ${rerun}`].filter(
      (line) => line !== undefined,
    ),
    // All rules read the one play of their scenario, so its time is counted once.
    seconds: id.endsWith("/completes") ? scenarioSeconds : 0,
  };
}

function blockerCase({ code, reason, advice }: Blocker): Case {
  return { name: `blocked: ${code}`, outcome: "error", message: reason, lines: [reason, advice], seconds: 0 };
}

function counts(cases: readonly Case[]): string {
  const of = (outcome: string): number => cases.filter((each) => each.outcome === outcome).length;
  const seconds = cases.reduce((sum, each) => sum + each.seconds, 0);
  return `tests="${cases.length}" failures="${of("failure")}" errors="${of("error")}" time="${seconds.toFixed(3)}"`;
}

function suite([name, cases]: readonly [string, readonly Case[]]): string[] {
  const elements = cases.map(({ outcome, message, lines, ...test }) => {
    const open = `${outcome}${outcome === "system-out" ? "" : ` message="${xml(message)}"`}`;
    const inner = outcome ? `<${open}>${lines.map(xml).join("\n")}</${outcome}>` : "";
    return `    <testcase classname="${xml(name)}" name="${xml(test.name)}" time="${test.seconds.toFixed(3)}">${inner}</testcase>`;
  });
  return [`  <testsuite name="${xml(name)}" ${counts(cases)} skipped="0">`, ...elements, "  </testsuite>"];
}

export async function renderJunit({ verdict, evidence, rerun }: Subject): Promise<string> {
  const seconds = await secondsOfScenarios(evidence);
  // What was observed in a blocked run is no failure of the candidate's.
  const asErrorIfBlocked = (each: Case): Case =>
    verdict.result === "blocked" && each.outcome === "failure" ? { ...each, outcome: "error" } : each;
  // A reader of test names alone must still see that a run proves less than it seems to.
  const labels: string[] = ["result"];
  if (verdict.selfApproved) labels.push("self-approved");
  if (verdict.omitted.length > 0) labels.push(`${count(verdict.omitted.length, "scenario")} left out`);
  const name = labels.join(", ");
  const factLines = facts(verdict).flatMap(([fact, value]) => (value ? `${fact}: ${value}` : []));
  const about: Case = { name, outcome: "system-out", message: "", lines: [verdict.result, ...factLines], seconds: 0 };
  const suites = [
    ["run", [about, ...verdict.blockers.map(blockerCase)]] as const,
    ...verdict.scenarios.map(
      ({ id, rules }) =>
        [id, rules.map((rule) => asErrorIfBlocked(ruleCase(rule, rerun[id], seconds.get(id) ?? 0)))] as const,
    ),
  ];
  const all = suites.flatMap(([, cases]) => cases);
  const lines = [`<testsuites name="assay" ${counts(all)}>`, ...suites.flatMap(suite), "</testsuites>"];
  return `<?xml version="1.0" encoding="UTF-8"?>\n${lines.join("\n")}\n`;
}
