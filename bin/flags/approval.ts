/** The flags that name an approval, and the keys and files that go with it. */
import { Command } from "@commander-js/extra-typings";
import { path, paths } from "./values.ts";

export const APPROVAL_FLAGS = new Command()
  .optionsGroup("The owner's approval (without one, a run signs with throw-away keys):")
  .option("--approval <FILE>", "from `assay approve`", path)
  .option("--trust <OWNER_KEY>", "the owner's public key", path)
  .option("--keys <DIR>", "the folder with controller.pem, provider.pem and, to sign the verdict, judge.pem", path);

export const CONFIG_FLAG = new Command().option(
  "--config <FILE>",
  "deadlines, limits and the server's variables, in YAML (default: the approved ones, or assay's own)",
  path,
);

export const TRUST_FLAG = new Command().requiredOption(
  "--trust <OWNER_KEY>",
  "the owner's public key (repeatable)",
  paths,
);

export const APPROVED_BUNDLE_FLAG = new Command().option(
  "--bundle <FILE>",
  "the approved bundle, if this machine has not run or approved it",
  path,
);
