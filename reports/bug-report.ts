/** One failure as a bug report in Markdown, for a maintainer who does not know assay. */

import { excerptHeading, excerptsIn } from "../evidence-schema/log.ts";
import type { Entry } from "../evidence-schema/record.ts";
import { scenarioOfRule } from "../evidence-schema/selection.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { citedEntries, wordsOf } from "./excerpt.ts";
import { headlineOf } from "./failures.ts";
import { logText, type Subject } from "./html.ts";
import { block, commandBlock } from "./markdown.ts";
import { stepsOfFailures } from "./steps.ts";
import { facts } from "./summary.ts";
import { clip, plain } from "./text.ts";

const FIRST_LINE = "<!-- A bug report, written by assay -->";

const ENTRIES_SHOWN = 4;
const ENTRY_LENGTH = 2000;
const LOG_LINES = 60;
/** The last line of a Python traceback, such as `KeyError: 'id'`. */
const EXCEPTION_LINE = /^[\w.]*(?:Error|Exception): /;

const LEGEND =
  "The language model is a stand-in that gives scripted answers. `‹name›` is the id of a thing that an earlier step made, and `{{storage}}` an empty folder. An arrow marks where the fault shows.";

/** Indented lines are a code block that no text in them can end. */
function verbatim(lines: readonly string[]): string {
  return lines.map((line) => `    ${plain(line)}`.trimEnd()).join("\n");
}

/** The contract's own words, which must stay words. */
function prose(text: string): string {
  return plain(text)
    .replace(/[<>[\]*_&@#!]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replaceAll("`", "'");
}

function section(title: string, ...paragraphs: string[]): string[] {
  return paragraphs.at(-1) ? [`## ${title}`, ...paragraphs] : [];
}

/** The lines that lead to the last exception around a reply of 5xx, or else the last lines of that moment. */
async function logLinesOf(entries: readonly Entry[], subject: Subject): Promise<string[]> {
  const error = entries.find((entry) => entry.kind === "reply" && entry.status >= 500);
  if (error?.kind !== "reply") return [];
  const excerpt = excerptsIn(await logText(subject.evidence)).get(excerptHeading(error));
  const lines = excerpt?.trimEnd().split("\n") ?? [];
  const exception = lines.findLastIndex((line) => EXCEPTION_LINE.test(line));
  return (exception < 0 ? lines : lines.slice(0, exception + 1)).slice(-LOG_LINES);
}

export async function renderBugReport(subject: Subject, rule: RuleVerdict): Promise<string> {
  const { verdict, evidence, rerun } = subject;
  const { id, severity, promise, expected, found, note, race } = rule;
  const scenario = verdict.scenarios.find((each) => each.id === scenarioOfRule(rule.id));
  const steps = (await stepsOfFailures([rule], evidence)).steps.get(id) ?? [];
  const entries = (await citedEntries(verdict, evidence, ENTRIES_SHOWN)).get(id) ?? [];
  const command = rerun[scenarioOfRule(rule.id)];
  const parts = [
    `${FIRST_LINE}\n# ${prose(headlineOf(rule))}`,
    `**The promise:** ${prose(promise)}.`,
    ...(severity ? [`**Severity:** ${severity}.`] : []),
    ...(race ? ["The fault is a race, so it shows only in some runs."] : []),
    ...(verdict.result === "blocked" ? ["**The run was blocked, so its set-up may be the cause.**"] : []),
    ...section(
      "Steps",
      LEGEND,
      verbatim(steps.map(({ text, shows }, index) => `${shows ? "→" : " "} ${index + 1}. ${text}`)),
    ),
    ...section("Expected and found", block(["expected", expected], ["found", found], ["note", note])),
    ...section(
      "What was recorded there",
      verbatim(entries.map((entry) => clip(wordsOf(entry).join(" "), ENTRY_LENGTH))),
    ),
    ...section(
      "The server's log at that time",
      "Lines of other requests may be among these.",
      verbatim(await logLinesOf(entries, subject)),
    ),
    ...section("To see it again", command ? commandBlock(command) : ""),
    ...section(
      "What was tested",
      block(["Rule", id], ["Scope", scenario?.scope], ...facts(verdict), ["Run", verdict.run]),
    ),
  ];
  return `${parts.join("\n\n")}\n`;
}
