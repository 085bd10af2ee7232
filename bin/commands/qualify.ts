import type { Command } from "@commander-js/extra-typings";
import { rulesOf } from "../../evidence-schema/manifest.ts";
import { shortfalls } from "../../evidence-schema/qualification.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { replaceOwnFile } from "../../platform/files.ts";
import { count } from "../../reports/text.ts";
import { namedBundle, referenceFor } from "../../tools/contract/named.ts";
import { qualify } from "../../tools/qualify/qualify.ts";
import { CONTRACT_FLAGS, ONLY_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { EXIT, print, printJson, withProgress } from "../output.ts";

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, ONLY_FLAG, CONTRACT_FLAGS)
    .option("--no-sandbox", "leave out the scenarios that need the sandbox")
    .option("--out <FILE>", "where the result goes, for `assay approve`", path, "qualification.json")
    .option("--json", "print the result as one JSON object")
    .action(async (flags) => {
      const { only, sandbox: sandboxed, out } = flags;
      const bundle = (await namedBundle(flags)) ?? builtInBundle();
      const reference = await referenceFor(flags, bundle);
      const { qualification, tried, omitted } = await withProgress((say) =>
        qualify({ bundle, reference, only, sandboxed, say, interrupt }),
      );
      replaceOwnFile(out, `${JSON.stringify(qualification, null, 1)}\n`, qualification.format);

      const problems = shortfalls(tried, qualification);
      const result = problems.length === 0 ? "pass" : "fail";
      process.exitCode = EXIT[result];
      if (flags.json) return printJson({ result, problems, omitted, ...qualification });
      const size = `${count(rulesOf(tried).length, "rule")} and ${count(Object.keys(qualification.faults).length, "fault")}`;
      print(...problems.map((problem) => `✗ ${problem}`));
      if (omitted.length > 0)
        print(
          `Note: this left out ${count(omitted.length, "scenario")}. \`assay approve\` needs a qualification of all.`,
        );
      print(`${result.toUpperCase()}  ${size}, ${count(problems.length, "problem")}: ${out}`);
    });
}
