import { join } from "node:path";
import { type Command, Option } from "@commander-js/extra-typings";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { commandLine } from "../../platform/command-line.ts";
import { built } from "../../platform/places.ts";
import { packFolder } from "../../tools/contract/folder.ts";
import { copyExample, EXAMPLES, linkTypes } from "../../tools/contract/init.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  command
    .argument("<DIR>", "a new or empty folder", path)
    .addOption(new Option("--example <NAME>", "what to start from").choices(EXAMPLES).default(EXAMPLES[0]))
    .addOption(
      new Option("--types", "only link the kit's types into DIR, a contract from another machine").conflicts("example"),
    )
    .action(async (folder, { example, types }) => {
      if (types) return print(`${linkTypes(folder)} now leads an editor to the kit's types.`);
      copyExample(example, folder);
      // An example has either a reference server or a good release.
      const { goodRelease } = parseBundle(await packFolder(folder)).manifest;
      const ofReference = `${join(folder, "reference/main.ts")} is an example server, with the faults that prove those rules.`;
      print(
        `${join(folder, "index.ts")} is the contract: how to start the server, a scenario and its rules.`,
        ...(goodRelease ? [] : [ofReference]),
        "",
        `Run it:             ${commandLine("run", "--contract", folder, ...(goodRelease ? ["--release", goodRelease] : []))}`,
        `Prove its rules:    ${commandLine("qualify", "--contract", folder)}`,
        `Try your server:    ${commandLine("run", "--contract", folder, "--command", "COMMAND --port {port}")}`,
        `The kit's manual:   ${built("../docs/kit.md")}`,
      );
    });
}
