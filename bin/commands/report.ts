import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { type Command, Option } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../platform/files.ts";
import { renderBugReport } from "../../reports/bug-report.ts";
import { renderHtml } from "../../reports/html.ts";
import { renderJunit } from "../../reports/junit.ts";
import { renderMarkdown } from "../../reports/markdown-summary.ts";
import { judgeToShow } from "../../tools/judge/paths.ts";
import { failureNamed, scriptOf } from "../../tools/report/one-failure.ts";
import { subjectOf } from "../../tools/report/subject.ts";
import { EVIDENCE, SHOWING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

const RENDERERS = { html: renderHtml, junit: renderJunit, markdown: renderMarkdown };
const FORMATS = ["html", "junit", "markdown", "python"] as const;
type Format = (typeof FORMATS)[number];
const BY_EXTENSION: Record<string, Format> = { ".xml": "junit", ".md": "markdown", ".py": "python" };
const START_OF_A_REPORT = /^$|<title>assay: |<testsuites name="assay"|^## assay: |^.*written by assay/;

/** A slip of the hand must not cost another file. */
function checkPlace(out: string): void {
  if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the report.`);
  if (!existsSync(out)) return;
  const isReport = statSync(out).isFile() && START_OF_A_REPORT.test(readFileSync(out).toString("utf8", 0, 1000));
  if (!isReport) throw new UsageError(`${out} exists, and is no report. Name another with --out.`);
}

function checkFormat(format: Format, rule: string | undefined): void {
  const isOfOneRule = format === "markdown" || format === "python";
  if (rule && !isOfOneRule)
    throw new UsageError("With --rule, --out is a bug report such as bug.md, or a script such as repro.py.");
  if (!rule && format === "python") throw new UsageError("A script reproduces one failure. Name it with --rule.");
}

export function define(command: Command): void {
  withFlags(command, SHOWING_FLAGS)
    .argument("<EVIDENCE>", EVIDENCE)
    .option("--out <FILE>", "where the report goes; .xml gives JUnit, and .md gives Markdown", path, "report.html")
    .option("--rule <RULE_ID>", "only this failure: .md gives a bug report, and .py a script (default: bug.md)")
    .addOption(new Option("--format <FORMAT>", "in place of what the file's name says").choices(FORMATS))
    .action(async (evidence, flags) => {
      const isOutNamed = command.getOptionValueSource("out") !== "default";
      const out = flags.rule && !isOutNamed ? "bug.md" : flags.out;
      const { format = BY_EXTENSION[extname(out).toLowerCase()] ?? "html" } = flags;
      checkFormat(format, flags.rule);
      checkPlace(out);
      const judged = await judgeToShow(evidence, flags);
      const subject = await subjectOf(judged, judged.owners);
      const rule = flags.rule ? failureNamed(flags.rule, judged.verdict) : undefined;
      if (rule && format === "python") {
        replaceFile(out, await scriptOf(judged, rule, flags));
        print(`The script is in ${out}. Run it with the Python that has the server installed.`);
      } else if (rule) {
        replaceFile(out, await renderBugReport(subject, rule));
        print(`The bug report is in ${out}`);
      } else if (format !== "python") {
        replaceFile(out, await RENDERERS[format](subject));
        print(`The verdict is ${judged.verdict.result}. The report is in ${out}`);
      }
    });
}
