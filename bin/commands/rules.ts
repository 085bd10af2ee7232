import { type Command, Option } from "@commander-js/extra-typings";
import { parseBundle, type ScenarioSpec } from "../../evidence-schema/manifest.ts";
import { selectScenarios } from "../../evidence-schema/selection.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { coverageAsLines, coverageAsMarkdown } from "../../reports/coverage.ts";
import { rulesAsLines, rulesAsMarkdown } from "../../reports/rules.ts";
import { faultsOf } from "../../tools/contract/faults.ts";
import { namedBundle } from "../../tools/contract/named.ts";
import { CONTRACT_FLAGS, ONLY_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print, printJson, withProgress } from "../output.ts";

function wrongCasesOf(scenarios: readonly ScenarioSpec[]): string[] {
  return scenarios.flatMap(({ rules }) => rules).flatMap(({ wrongCases }) => wrongCases);
}

interface CoverageFlags {
  readonly coverage?: string | true | undefined;
  readonly json?: boolean | undefined;
  readonly markdown?: boolean | undefined;
}

async function showCoverage(bundle: Buffer, flags: CoverageFlags, interrupt: AbortSignal): Promise<void> {
  // Loaded only here, so that a plain list of rules starts quickly.
  const { coverageOf, surfaceOf } = await import("../../tools/coverage/coverage.ts");
  const { newRecord, storedRecord } = await import("../../tools/coverage/record.ts");
  const { manifest } = parseBundle(bundle);
  surfaceOf(manifest);
  const evidence =
    typeof flags.coverage === "string"
      ? await storedRecord(flags.coverage, bundle)
      : await withProgress((say) => newRecord({ bundle, say, interrupt }));
  const coverage = await coverageOf(bundle, evidence);
  if (flags.json) printJson({ name: manifest.name, version: manifest.version, ...coverage });
  else print(...(flags.markdown ? coverageAsMarkdown(coverage) : coverageAsLines(coverage)));
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, ONLY_FLAG, CONTRACT_FLAGS)
    .option("--json", "print one JSON object")
    .addOption(new Option("--markdown", "print the rules as a page of the manual").conflicts("json"))
    .addOption(
      new Option("--faults", "list the ways to break the reference server, for `run --fault`").conflicts("markdown"),
    )
    .addOption(
      new Option(
        "--coverage [EVIDENCE]",
        "show the rules that judge each operation, from this run's record or from a new run of the real server",
      )
        .argParser(path)
        .conflicts(["faults", "only"]),
    )
    .action(async (flags) => {
      const bundle = (await namedBundle(flags)) ?? builtInBundle();
      if (flags.coverage) return showCoverage(bundle, flags, interrupt);
      const { name, version, scenarios: all } = parseBundle(bundle).manifest;
      const ids = all.map(({ id }) => id);
      const chosen = selectScenarios(ids, flags.only ?? []);
      const scenarios = all.filter(({ id }) => chosen.includes(id)).sort((a, b) => (a.id < b.id ? -1 : 1));

      if (flags.faults) {
        const wrongCases = wrongCasesOf(scenarios);
        const faults = [...faultsOf(flags, bundle)].filter(([fault]) => !flags.only || wrongCases.includes(fault));
        if (flags.json) printJson({ name, version, faults: Object.fromEntries(faults) });
        else print(...faults.map(([fault, effect]) => `${fault.padEnd(30)} ${effect}`));
      } else if (flags.json) printJson({ name, version, scenarios });
      else print(...(flags.markdown ? rulesAsMarkdown(scenarios) : rulesAsLines(scenarios)));
    });
}
