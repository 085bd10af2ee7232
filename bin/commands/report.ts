import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { type Command, Option } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../platform/files.ts";
import { renderHtml } from "../../reports/html.ts";
import { renderJunit } from "../../reports/junit.ts";
import { renderMarkdown } from "../../reports/markdown-summary.ts";
import { judgeToShow } from "../../tools/judge/paths.ts";
import { subjectOf } from "../../tools/report/subject.ts";
import { EVIDENCE, SHOWING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

const RENDERERS = { html: renderHtml, junit: renderJunit, markdown: renderMarkdown };
const FORMATS = ["html", "junit", "markdown"] as const;
const BY_EXTENSION: Record<string, keyof typeof RENDERERS> = { ".xml": "junit", ".md": "markdown" };
const START_OF_A_REPORT = /^$|<title>assay: |<testsuites name="assay"|^## assay: /;

/** A slip of the hand must not cost another file. */
function checkPlace(out: string): void {
  if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the report.`);
  if (!existsSync(out)) return;
  const isReport = statSync(out).isFile() && START_OF_A_REPORT.test(readFileSync(out).toString("utf8", 0, 1000));
  if (!isReport) throw new UsageError(`${out} exists, and is no report. Name another with --out.`);
}

export function define(command: Command): void {
  withFlags(command, SHOWING_FLAGS)
    .argument("<EVIDENCE>", EVIDENCE)
    .option("--out <FILE>", "where the report goes; .xml gives JUnit, and .md gives Markdown", path, "report.html")
    .addOption(new Option("--format <FORMAT>", "in place of what the file's name says").choices(FORMATS))
    .action(async (evidence, flags) => {
      const { out, format = BY_EXTENSION[extname(out).toLowerCase()] ?? "html" } = flags;
      checkPlace(out);
      const judged = await judgeToShow(evidence, flags);
      replaceFile(out, await RENDERERS[format](await subjectOf(judged, judged.owners)));
      print(`The verdict is ${judged.verdict.result}. The report is in ${out}`);
    });
}
