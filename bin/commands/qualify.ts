import type { Command } from "commander";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { shortfalls } from "../../evidence-schema/qualification.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { replaceOwnFile } from "../../platform/files.ts";
import { Progress } from "../../reports/progress.ts";
import { count } from "../../reports/text.ts";
import { qualify } from "../../tools/qualify/qualify.ts";
import { type ContractOptions, contractOption, namedBundle, referenceFor } from "../flags/contract.ts";
import { nonEmpty, repeatable } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

interface Options extends ContractOptions {
  readonly only?: string[];
  readonly sandbox: boolean;
  readonly out: string;
  readonly json?: boolean;
}

export function define(command: Command, interrupt: AbortSignal): void {
  command
    .option(
      "--bundle <FILE>",
      "from `assay pack` (default: the built-in one). Its code runs with your rights.",
      nonEmpty,
    )
    .addOption(contractOption(command))
    .option("--only <PATTERN>", "only scenarios whose id matches (repeatable)", repeatable)
    .option("--no-sandbox", "leave out the scenarios that need the sandbox")
    .option("--out <FILE>", "where the qualification goes, for `assay approve`", nonEmpty, "qualification.json")
    .option("--json", "print the result as one JSON object")
    .action(async (options: Options) => {
      const { only, sandbox: sandboxed, out, json } = options;
      const bundle = (await namedBundle(options)) ?? builtInBundle();
      const reference = await referenceFor(options, bundle);
      const progress = new Progress(process.stderr);
      const { qualification, tried } = await qualify({
        bundle,
        reference,
        only,
        sandboxed,
        say: progress.say,
        interrupt,
      }).finally(() => progress.stop());
      replaceOwnFile(out, `${JSON.stringify(qualification, null, 1)}\n`, qualification.format);
      const problems = shortfalls(tried, qualification);
      const omitted = parseBundle(bundle)
        .manifest.scenarios.map(({ id }) => id)
        .filter((id) => !tried.scenarios.some((each) => each.id === id));
      const result = problems.length === 0 ? "pass" : "fail";
      const size = `${count(rulesOf(tried).length, "rule")} and ${count(Object.keys(qualification.faults).length, "fault")}`;
      if (json) printJson({ result, problems, omitted, ...qualification });
      else {
        print(...problems.map((problem) => `✗ ${problem}`));
        if (omitted.length > 0) print(`Left out, so not enough for an approval: ${count(omitted.length, "scenario")}`);
        print(`${result.toUpperCase()}  ${size}, ${count(problems.length, "problem")}: ${out}`);
      }
      process.exitCode = EXIT[result];
    });
}
