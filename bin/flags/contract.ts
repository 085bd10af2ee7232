/** The flags that name a contract. */
import type { Command, Option } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readBundle } from "../../platform/inputs.ts";
import { REFERENCE } from "../../platform/places.ts";
import { nonEmpty } from "./values.ts";

export interface ContractOptions {
  readonly contract?: string;
  readonly bundle?: string;
}

export function contractOption(command: Command): Option {
  const option = command.createOption("--contract <DIR>", "a contract's folder, as from `assay init`; its code runs");
  return option.argParser(nonEmpty).conflicts("bundle");
}

/** Undefined if neither flag is given. The bundler is loaded only when it is needed. */
export async function namedBundle({ contract, bundle }: ContractOptions): Promise<Buffer | undefined> {
  if (contract) return (await import("../../tools/contract/folder.ts")).packFolder(contract);
  return bundle ? readBundle(bundle) : undefined;
}

/** The folder of the reference server that belongs to this bundle. */
export async function referenceFor({ contract }: ContractOptions, bundle: Buffer): Promise<string> {
  if (contract) return (await import("../../tools/contract/folder.ts")).referenceOf(contract);
  const [name, own] = [bundle, builtInBundle()].map((bytes) => parseBundle(bytes).manifest.name);
  if (name === own) return REFERENCE;
  throw new UsageError(`A bundle has no reference server. For that of ${name}, give its folder as --contract.`);
}

export function wrongCasesOf(bundle: Buffer): string[] {
  return [...new Set(rulesOf(parseBundle(bundle).manifest).flatMap(({ wrongCases }) => wrongCases))];
}
