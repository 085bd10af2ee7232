import type { Command } from "commander";
import { approvalIn } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import { compare, differenceAsLines, type Side } from "../../reports/diff.ts";
import { EVIDENCE, type JudgingOptions, judgePaths, readingOptions } from "../flags/evidence.ts";
import { EXIT, print, printJson } from "../output.ts";

async function sideOf(path: string, options: JudgingOptions): Promise<Side> {
  const { verdict, evidence, owners } = await judgePaths([path], options, true);
  const [approval] = await openAll("approval", [approvalIn(evidence)], owners);
  return { verdict, settings: approval?.predicate.settings };
}

export function define(command: Command): void {
  readingOptions(command.argument("<A>", EVIDENCE).argument("<B>", "that of another"))
    .option("--json", "print one JSON object")
    .action(async (first: string, second: string, options: JudgingOptions & { json?: boolean }) => {
      const [a, b] = [await sideOf(first, options), await sideOf(second, options)];
      const difference = compare(a, b);
      if (options.json) printJson({ a: a.verdict.result, b: b.verdict.result, ...difference });
      else print(...differenceAsLines(difference, a.verdict, b.verdict));
      const blocked = [a, b].some(({ verdict }) => verdict.result === "blocked");
      process.exitCode = blocked
        ? EXIT.blocked
        : difference.rules.some((rule) => rule.a && rule.b)
          ? EXIT.fail
          : EXIT.pass;
    });
}
