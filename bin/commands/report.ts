import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { type Command, Option } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../platform/files.ts";
import { renderHtml } from "../../reports/html.ts";
import { renderJunit } from "../../reports/junit.ts";
import { renderMarkdown } from "../../reports/markdown-summary.ts";
import { subjectOf } from "../../tools/report/subject.ts";
import { EVIDENCE, type JudgingOptions, judgePaths, readingOptions } from "../flags/evidence.ts";
import { nonEmpty } from "../flags/values.ts";
import { print } from "../output.ts";

const FORMATS = { html: renderHtml, junit: renderJunit, markdown: renderMarkdown };
type Format = keyof typeof FORMATS;
const BY_EXTENSION: Record<string, Format> = { ".xml": "junit", ".md": "markdown" };
const A_REPORT = /^$|<title>assay: |<testsuites name="assay"|^## assay: /;

export function define(command: Command): void {
  readingOptions(command.argument("<EVIDENCE>", EVIDENCE))
    .option("--out <FILE>", "where it goes; .xml gives JUnit, and .md gives Markdown", nonEmpty, "report.html")
    .addOption(new Option("--format <FORMAT>", "in place of what the name says").choices(Object.keys(FORMATS)))
    .action(async (path: string, options: JudgingOptions & { out: string; format?: Format }) => {
      const { out, format = BY_EXTENSION[extname(out).toLowerCase()] ?? "html" } = options;
      if (existsSync(out) && !(statSync(out).isFile() && A_REPORT.test(readFileSync(out).toString("utf8", 0, 1000))))
        throw new UsageError(`${out} exists, and is no report. Name another with --out.`);
      if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the report.`);
      const { owners, ...judged } = await judgePaths([path], options, true);
      replaceFile(out, await FORMATS[format](await subjectOf(judged, owners)));
      print(`The verdict is ${judged.verdict.result}. The report is in ${out}`);
    });
}
