import type { Command } from "@commander-js/extra-typings";
import { sha256 } from "../../evidence-schema/digest.ts";
import { parseBundle, rulesOf } from "../../evidence-schema/manifest.ts";
import { withOnly } from "../../owner/subset.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { replaceOwnFile } from "../../platform/files.ts";
import { count } from "../../reports/text.ts";
import { packFolder } from "../../tools/contract/folder.ts";
import { ONLY_FLAG } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print, warn } from "../output.ts";

export function define(command: Command): void {
  withFlags(command, ONLY_FLAG)
    .argument(
      "[CONTRACT]",
      "a contract's folder, such as contracts/agent-server (default: the built-in contract)",
      path,
    )
    .option("--out <FILE>", "where the bundle goes", path, "bundle.json")
    .action(async (folder, { out, only = [] }) => {
      const bundle = withOnly(folder ? await packFolder(folder, warn) : builtInBundle(), only);
      replaceOwnFile(out, bundle, "assay.bundle/1");
      const { manifest } = parseBundle(bundle);
      const size = `${count(manifest.scenarios.length, "scenario")}, ${count(rulesOf(manifest).length, "rule")}`;
      print(`${sha256(bundle)}  ${out}  (${manifest.name} ${manifest.version}: ${size})`);
    });
}
