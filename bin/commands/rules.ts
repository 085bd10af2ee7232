import { type Command, Option } from "commander";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { selectScenarios } from "../../evidence-schema/selection.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { rulesAsLines, rulesAsMarkdown } from "../../reports/rules.ts";
import { type ContractOptions, contractOption, namedBundle } from "../flags/contract.ts";
import { nonEmpty, repeatable } from "../flags/values.ts";
import { print, printJson } from "../output.ts";

interface Options extends ContractOptions {
  readonly only?: string[];
  readonly json?: boolean;
  readonly markdown?: boolean;
}

export function define(command: Command): void {
  command
    .option("--bundle <FILE>", "from `assay pack` (default: the built-in one)", nonEmpty)
    .addOption(contractOption(command))
    .option("--only <PATTERN>", "only scenarios whose id matches (repeatable)", repeatable)
    .option("--json", "print them as one JSON object")
    .addOption(new Option("--markdown", "print them as a page of the manual").conflicts("json"))
    .action(async ({ only = [], json, markdown, ...named }: Options) => {
      const { name, version, scenarios: all } = parseBundle((await namedBundle(named)) ?? builtInBundle()).manifest;
      const chosen = selectScenarios(
        all.map(({ id }) => id),
        only,
      );
      const scenarios = all.filter(({ id }) => chosen.includes(id)).sort((a, b) => (a.id < b.id ? -1 : 1));
      if (json) printJson({ name, version, scenarios });
      else print(...(markdown ? rulesAsMarkdown : rulesAsLines)(scenarios));
    });
}
