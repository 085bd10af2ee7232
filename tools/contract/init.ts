/** Starts a user's own contract from an example. */
import { cpSync, lstatSync, mkdirSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { built } from "../../platform/places.ts";
import { checkIsContract } from "./recognise.ts";

export const EXAMPLES = ["starter", "node-red", "opencode"] as const;

/** Only an editor and `tsc` read it. */
const TSCONFIG = {
  compilerOptions: {
    strict: true,
    noEmit: true,
    target: "es2023",
    module: "preserve",
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    resolveJsonModule: true,
  },
  exclude: ["reference", "node_modules"],
};

/**
 * An editor finds `assay/kit` through this link, as it finds any package. The link is the only thing in the folder
 * that is particular to this machine. Gives the link's path.
 */
export function linkTypes(folder: string): string {
  checkIsContract(folder);
  const link = join(folder, "node_modules/assay");
  const present = lstatSync(link, { throwIfNoEntry: false });
  if (present && !present.isSymbolicLink()) throw new UsageError(`${link} is there already, and is no link.`);
  if (present) unlinkSync(link);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(resolve(built("..")), link);
  return link;
}

export function copyExample(example: (typeof EXAMPLES)[number], folder: string): void {
  makeEmptyFolder(folder);
  cpSync(built(`../contracts/${example}`), folder, { recursive: true });
  writeFileSync(join(folder, "tsconfig.json"), `${JSON.stringify(TSCONFIG, null, 2)}\n`);
  writeFileSync(join(folder, ".gitignore"), "node_modules/\n");
  linkTypes(folder);
}
