/** A verdict in Markdown, as for a job's summary. */
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { failuresAmong, rulesIn } from "./failures.ts";
import type { Subject } from "./html.ts";
import { block, causeBlock, commandBlock, list, ruleBlock } from "./markdown.ts";
import { facts, summary } from "./summary.ts";

const HEADINGS = { pass: "Pass", fail: "Fail", blocked: "Error: blocked" } as const;

export function renderMarkdown({ verdict, rerun, places }: Subject): string {
  const failures = failuresAmong(rulesIn(verdict));
  const shown = (rule: RuleVerdict): string => {
    const command = rerun[rule.id.split("/")[0] ?? ""];
    return [ruleBlock(rule), ...(command ? [commandBlock(command)] : [])].join("\n");
  };
  const failing = (status: string): string[] => failures.filter((rule) => rule.status === status).map(shown);
  const parts = [
    `## assay: ${HEADINGS[verdict.result]}`,
    summary(verdict),
    ...list("Why", verdict.blockers.map(causeBlock)),
    ...list("Failing rules", failing("required")),
    ...list("Failing proposed rules, which do not count", failing("proposed")),
    "### The run",
    block(...facts(verdict), ...places),
  ];
  return `${parts.join("\n\n")}\n`;
}
