import { resolve } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { packageOf } from "../../evidence-schema/launch.ts";
import { rulesOf } from "../../evidence-schema/manifest.ts";
import { proofsOf, shortfalls } from "../../evidence-schema/qualification.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readConfiguration } from "../../platform/configuration-file.ts";
import { replaceOwnFile } from "../../platform/files.ts";
import { proofLines } from "../../reports/qualification.ts";
import { describeContract } from "../../reports/summary.ts";
import { count } from "../../reports/text.ts";
import { namedBundle, referenceIfAny, unusedContractWarning } from "../../tools/contract/named.ts";
import { sourcePlacer } from "../../tools/contract/source-places.ts";
import { type Qualified, qualify } from "../../tools/qualify/qualify.ts";
import { CONFIG_FLAG } from "../flags/approval.ts";
import { CANDIDATE_FLAGS, candidateOf } from "../flags/candidate.ts";
import { CONTRACT_FLAGS, ONLY_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { EXIT, print, printJson, warn, withProgress } from "../output.ts";

function show({ qualification, tried, omitted }: Qualified, out: string, json: boolean | undefined): void {
  const problems = shortfalls(tried, qualification, { isPartial: omitted.length > 0 });
  const result = problems.length === 0 ? "pass" : "fail";
  process.exitCode = EXIT[result];
  const contract = { name: tried.name, version: tried.version };
  const packageName = packageOf(tried.launch);
  if (json) {
    printJson({
      result,
      contract,
      package: packageName,
      problems,
      omitted,
      ...qualification,
      provedBy: proofsOf(tried, qualification),
    });
    return;
  }
  const { faults, cases = {}, candidate } = qualification;
  const wrongCases = Object.keys(faults).length + Object.values(cases).flat().length;
  const size = `${count(rulesOf(tried).length, "rule")} and ${count(wrongCases, "wrong case")}`;
  print(...proofLines(tried, qualification), ...problems.map((problem) => `✗ ${problem}`));
  if (omitted.length > 0) {
    print(`Note: this left out ${count(omitted.length, "scenario")}. \`assay approve\` needs a qualification of all.`);
  }
  print(`Contract   ${describeContract({ contract })}`);
  if (candidate) print(`Candidate  ${candidate}`);
  if (packageName) print(`Package    ${packageName}`);
  print(`${result.toUpperCase()}  ${size}, ${count(problems.length, "problem")}: ${out}`);
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, ONLY_FLAG, CONFIG_FLAG, CANDIDATE_FLAGS, CONTRACT_FLAGS)
    .option("--out <FILE>", "where the result goes, for `assay approve`", path, "qualification.json")
    .option("--json", "print the result as one JSON object")
    .action(async (flags) => {
      const { only, out, contract, providerListen, providerUrl } = flags;
      if (flags.fault)
        throw new UsageError("--fault is for `assay run`. `assay qualify` tries each fault that a rule names.");
      const named = candidateOf(flags);
      const bundle = (await namedBundle(flags, warn)) ?? builtInBundle();
      const request = {
        bundle,
        only,
        providerListen,
        providerUrl,
        interrupt,
        candidate: named.kind === "reference" ? undefined : named,
        reference: await referenceIfAny(flags, bundle),
        configuration: flags.config ? await readConfiguration(flags.config) : Configuration.parse({}),
        sandboxed: flags.sandbox ?? true,
        cwd: resolve(contract ?? "."),
      };
      const withSourcePlaces = await sourcePlacer(contract, sha256(bundle));
      const warning = unusedContractWarning(flags);
      if (warning) warn(warning);
      const qualified = await withProgress((say) =>
        qualify({ ...request, say: (text) => say(withSourcePlaces(text)) }),
      );
      const { qualification } = qualified;
      replaceOwnFile(out, `${JSON.stringify(qualification, null, 1)}\n`, qualification.format);
      show(qualified, out, flags.json);
    });
}
