/** The contract that a user names: a folder, a bundle's file, or neither for the built-in contract. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../evidence-schema/blocked.ts";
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

/** The folder of the reference server that belongs to this bundle. `advice` says what to do if its folder has none. */
export async function referenceFor({ contract }: ContractPaths, bundle: Buffer, advice: string): Promise<string> {
  if (contract) {
    const main = join(contract, "reference/main.ts");
    if (!existsSync(main)) throw new UsageError(`There is no ${main}. ${advice}`);
    return (await import("./folder.ts")).referenceOf(contract);
  }
  if (isOfBuiltInContract(bundle)) return REFERENCE;
  const { name } = parseBundle(bundle).manifest;
  throw new UsageError(`A bundle has no reference server. For that of ${name}, give its folder as --contract.`);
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
