/** Starts a user's own contract from an example. */
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeEmptyFolder } from "../../platform/files.ts";
import { built } from "../../platform/places.ts";

export const EXAMPLES = ["starter", "node-red"] as const;

/** Only an editor reads it. */
const TSCONFIG = {
  compilerOptions: {
    strict: true,
    noEmit: true,
    target: "es2023",
    module: "preserve",
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    paths: { "assay/kit": [built("contracts/kit/index.d.ts")] },
  },
  exclude: ["reference"],
};

export function copyExample(example: (typeof EXAMPLES)[number], folder: string): void {
  makeEmptyFolder(folder);
  cpSync(built(`../contracts/${example}`), folder, { recursive: true });
  writeFileSync(join(folder, "tsconfig.json"), `${JSON.stringify(TSCONFIG, null, 2)}\n`);
}
