/** The flags of the commands that read a run's evidence. */
import { Command, Option } from "@commander-js/extra-typings";
import { APPROVED_BUNDLE_FLAG } from "./approval.ts";
import { withFlags } from "./groups.ts";
import { path, paths, shard } from "./values.ts";

export const EVIDENCE = "the evidence of one run: a folder or a .tar.gz";

const TRUST_HELP = "the owner's public key (repeatable); a run with no approval leaves owner.pub.pem";

const VERDICT_FLAGS = withFlags(new Command(), APPROVED_BUNDLE_FLAG)
  .option("--shard <I/N>", "take the evidence as this shard alone, and not as a whole run", shard)
  .option("--current <APPROVAL>", "block unless the run was under this approval", path);

/** For commands whose verdict counts. */
export const JUDGING_FLAGS = withFlags(
  new Command().requiredOption("--trust <OWNER_KEY>", TRUST_HELP, paths),
  VERDICT_FLAGS,
);

/** For `assay judge`, which must itself ask for `--trust` unless it has `--contract`. */
export const JUDGING_OR_PREVIEW_FLAGS = withFlags(
  new Command().option("--trust <OWNER_KEY>", TRUST_HELP, paths),
  VERDICT_FLAGS,
).addOption(
  new Option(
    "--contract <DIR>",
    "try this contract's rules on a self-approved run: a preview and no verdict, which needs no --trust",
  )
    .argParser(path)
    .conflicts(["bundle", "shard", "current"]),
);

/** For commands that only show a run. */
export const SHOWING_FLAGS = withFlags(new Command(), APPROVED_BUNDLE_FLAG).option(
  "--trust <OWNER_KEY>",
  "the owner's public key (repeatable); a run with no approval needs none",
  paths,
);
