/** The flags that name a contract, and that choose among its scenarios and rules. */
import { Command, Option } from "@commander-js/extra-typings";
import { path, texts } from "./values.ts";

export const CONTRACT_FLAGS = new Command()
  .optionsGroup("Which contract (default: the built-in one, for the Agent Server):")
  .addOption(
    new Option("--contract <DIR>", "a contract's folder, as from `assay init`; its code runs with your rights")
      .argParser(path)
      .conflicts("bundle"),
  )
  .option("--bundle <FILE>", "a contract as one file, from `assay pack`; its code can run too", path);

export const ONLY_FLAG = new Command().option(
  "--only <PATTERN>",
  "only these scenarios: an id, a family such as WS, or a pattern with * (a list, or repeatable)",
  texts,
);

export const REQUIRE_FLAG = new Command().option(
  "--require <RULE_ID>",
  "make a proposed rule count, in a run with no approval (repeatable)",
  texts,
);
