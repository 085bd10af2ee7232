import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { makeEmptyFolder } from "../../platform/files.ts";
import { built } from "../../platform/places.ts";
import { commandLine } from "../../tools/report/rerun.ts";
import { nonEmpty } from "../flags/values.ts";
import { print } from "../output.ts";

/** Only an editor reads it. */
const TSCONFIG = {
  compilerOptions: {
    ...{ strict: true, noEmit: true, target: "es2023", module: "preserve", skipLibCheck: true },
    ...{ allowImportingTsExtensions: true, paths: { "assay/kit": [built("contracts/kit/index.d.ts")] } },
  },
  exclude: ["reference"],
};

export function define(command: Command): void {
  command
    .argument("<DIR>", "a new or empty folder", nonEmpty)
    .addOption(new Option("--example <NAME>", "what to start from").choices(["starter", "node-red"]).default("starter"))
    .action((folder: string, { example }: { example: string }) => {
      makeEmptyFolder(folder);
      cpSync(built(`../contracts/${example}`), folder, { recursive: true });
      writeFileSync(join(folder, "tsconfig.json"), `${JSON.stringify(TSCONFIG, null, 2)}\n`);
      print(
        `${join(folder, "index.ts")} is the contract: a launch recipe, a scenario and its rules.`,
        `${join(folder, "reference/main.ts")} is an example server, with the faults that prove those rules.`,
        "",
        `Run it:             ${commandLine("run", "--contract", folder)}`,
        `Prove its rules:    ${commandLine("qualify", "--contract", folder)}`,
        `Try your server:    ${commandLine("run", "--contract", folder, "--command", "COMMAND --port {port}")}`,
        `The kit's manual:   ${built("../docs/kit.md")}`,
      );
    });
}
