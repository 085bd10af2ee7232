/** The contract that a user names: a folder, a bundle's file, or neither for the built-in contract. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readBundle } from "../../platform/inputs.ts";
import { REFERENCE } from "../../platform/places.ts";
import { isInContractFolder, type Warn } from "./recognise.ts";

/** The values of `--contract` and `--bundle`. */
export interface ContractPaths {
  readonly contract?: string | undefined;
  readonly bundle?: string | undefined;
}

/** Undefined if neither is named. The bundler is loaded only for a folder. */
export async function namedBundle({ contract, bundle }: ContractPaths, warn?: Warn): Promise<Buffer | undefined> {
  if (contract) return (await import("./folder.ts")).packFolder(contract, warn);
  return bundle ? readBundle(bundle) : undefined;
}

/** Whether this is some version of the contract that comes with assay, and so fits its reference server. */
export function isOfBuiltInContract(bundle: Buffer): boolean {
  return parseBundle(bundle).manifest.name === parseBundle(builtInBundle()).manifest.name;
}

/** The folder of the reference server that belongs to this bundle. Undefined if there is none. */
export async function referenceIfAny({ contract }: ContractPaths, bundle: Buffer): Promise<string | undefined> {
  if (!contract) return isOfBuiltInContract(bundle) ? REFERENCE : undefined;
  if (!existsSync(join(contract, "reference/main.ts"))) return undefined;
  return (await import("./folder.ts")).referenceOf(contract);
}

/** The flags that can bring a contract with them. */
interface ContractChoices extends ContractPaths {
  readonly terms?: string | undefined;
  readonly approval?: string | undefined;
}

/** For a user who stands in a contract's folder and names no contract, and so gets the built-in contract. */
export function unusedContractWarning({ contract, bundle, terms, approval }: ContractChoices): string | undefined {
  const namesContract = [contract, bundle, terms, approval].some((value) => value !== undefined);
  if (namesContract || !isInContractFolder()) return undefined;
  return "Warning: the contract in this folder is NOT used, but the built-in one for the Agent Server. To use yours, add: --contract .";
}
