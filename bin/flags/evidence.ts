/** The flags of the commands that read a run's evidence. */
import { Command } from "@commander-js/extra-typings";
import { APPROVED_BUNDLE_FLAG } from "./approval.ts";
import { withFlags } from "./groups.ts";
import { path, paths, shard } from "./values.ts";

export const EVIDENCE = "the evidence of one run: a folder or a .tar.gz";

/** For commands whose verdict counts. */
export const JUDGING_FLAGS = withFlags(new Command(), APPROVED_BUNDLE_FLAG)
  .requiredOption(
    "--trust <OWNER_KEY>",
    "the owner's public key (repeatable); a run with no approval leaves owner.pub.pem",
    paths,
  )
  .option("--shard <I/N>", "take the evidence as this shard alone, and not as a whole run", shard)
  .option("--current <APPROVAL>", "block unless the run was under this approval", path);

/** For commands that only show a run. */
export const SHOWING_FLAGS = withFlags(new Command(), APPROVED_BUNDLE_FLAG).option(
  "--trust <OWNER_KEY>",
  "the owner's public key (repeatable); a run with no approval needs none",
  paths,
);
