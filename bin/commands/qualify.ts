import type { Command } from "@commander-js/extra-typings";
import { sha256 } from "../../evidence-schema/digest.ts";
import { rulesOf } from "../../evidence-schema/manifest.ts";
import { shortfalls } from "../../evidence-schema/qualification.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { replaceOwnFile } from "../../platform/files.ts";
import { describeContract } from "../../reports/summary.ts";
import { count } from "../../reports/text.ts";
import { namedBundle, referenceFor, unusedContractWarning } from "../../tools/contract/named.ts";
import { sourcePlacer } from "../../tools/contract/source-places.ts";
import { qualify } from "../../tools/qualify/qualify.ts";
import { CONTRACT_FLAGS, ONLY_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { EXIT, print, printJson, warn, withProgress } from "../output.ts";

const WRITE_A_REFERENCE = [
  "`assay qualify` proves each rule on that small server, by switching on the faults that the rule names.",
  "Write that server: `assay init` makes an example in a new folder.",
  "Only an approval needs this proof. `assay run --contract DIR --command …` tests your own server without it.",
].join("\n");

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, ONLY_FLAG, CONTRACT_FLAGS)
    .option("--no-sandbox", "leave out the scenarios that need the sandbox")
    .option("--out <FILE>", "where the result goes, for `assay approve`", path, "qualification.json")
    .option("--json", "print the result as one JSON object")
    .action(async (flags) => {
      const { only, sandbox: sandboxed, out } = flags;
      const bundle = (await namedBundle(flags, warn)) ?? builtInBundle();
      const reference = await referenceFor(flags, bundle, WRITE_A_REFERENCE);
      const withSourcePlaces = await sourcePlacer(flags.contract, sha256(bundle));
      const warning = unusedContractWarning(flags);
      if (warning) warn(warning);
      const { qualification, tried, omitted } = await withProgress((say) =>
        qualify({ bundle, reference, only, sandboxed, say: (text) => say(withSourcePlaces(text)), interrupt }),
      );
      replaceOwnFile(out, `${JSON.stringify(qualification, null, 1)}\n`, qualification.format);

      const problems = shortfalls(tried, qualification);
      const result = problems.length === 0 ? "pass" : "fail";
      process.exitCode = EXIT[result];
      const contract = { name: tried.name, version: tried.version };
      if (flags.json) return printJson({ result, contract, problems, omitted, ...qualification });
      const size = `${count(rulesOf(tried).length, "rule")} and ${count(Object.keys(qualification.faults).length, "fault")}`;
      print(...problems.map((problem) => `✗ ${problem}`));
      if (omitted.length > 0)
        print(
          `Note: this left out ${count(omitted.length, "scenario")}. \`assay approve\` needs a qualification of all.`,
        );
      print(`Contract   ${describeContract({ contract })}`);
      print(`${result.toUpperCase()}  ${size}, ${count(problems.length, "problem")}: ${out}`);
    });
}
