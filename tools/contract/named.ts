/** The contract that a user names: a folder, a bundle's file, or neither for the built-in contract. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readBundle } from "../../platform/inputs.ts";
import { REFERENCE } from "../../platform/places.ts";

/** The values of `--contract` and `--bundle`. */
export interface ContractPaths {
  readonly contract?: string | undefined;
  readonly bundle?: string | undefined;
}

/** Undefined if neither is named. The bundler is loaded only for a folder. */
export async function namedBundle({ contract, bundle }: ContractPaths): Promise<Buffer | undefined> {
  if (contract) return (await import("./folder.ts")).packFolder(contract);
  return bundle ? readBundle(bundle) : undefined;
}

/** Whether this is some version of the contract that comes with assay, and so fits its reference server. */
export function isOfBuiltInContract(bundle: Buffer): boolean {
  return parseBundle(bundle).manifest.name === parseBundle(builtInBundle()).manifest.name;
}

/** The folder of the reference server that belongs to this bundle. */
export async function referenceFor({ contract }: ContractPaths, bundle: Buffer): Promise<string> {
  if (contract) return (await import("./folder.ts")).referenceOf(contract);
  if (isOfBuiltInContract(bundle)) return REFERENCE;
  const { name } = parseBundle(bundle).manifest;
  throw new UsageError(`A bundle has no reference server. For that of ${name}, give its folder as --contract.`);
}
