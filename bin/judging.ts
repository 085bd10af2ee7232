/** What `judge` and `export` share. */
import type { KeyObject } from "node:crypto";
import type { Command } from "commander";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { readEvidence } from "../evidence-schema/read.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { judge } from "../judge/judge.ts";
import type { Selection } from "../runner/authority.ts";
import { findBundle } from "../runner/bundles.ts";
import { readApproval, readBundle, readTrust } from "../runner/inputs.ts";
import { nonEmpty, repeatable } from "./options.ts";

export interface JudgingOptions extends Selection {
  readonly trust: string[];
  readonly current?: string;
  readonly bundle?: string;
}

export function judgingOptions(command: Command): Command {
  return command
    .argument("<EVIDENCE>", "the evidence of one run: a folder or a .tar.gz")
    .requiredOption(
      "--trust <OWNER_KEY>",
      "the owner's public key (repeatable); a self-approved run leaves owner.pub.pem",
      repeatable,
    )
    .option("--current <APPROVAL>", "block unless the run was under this approval", nonEmpty)
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store", nonEmpty);
}

export async function judgePath(
  path: string,
  options: JudgingOptions,
): Promise<{ verdict: Verdict; evidence: Evidence; owners: KeyObject[] }> {
  const evidence = await readEvidence(path);
  const owners = await readTrust(options.trust);
  const current = options.current ? await readApproval(options.current, owners) : undefined;
  const given = options.bundle ? await readBundle(options.bundle) : undefined;
  const { only, require } = options;
  const verdict = await judge(evidence, {
    owners,
    current,
    bundle: (digest) => given ?? findBundle(digest),
    only,
    require,
  });
  return { verdict, evidence, owners };
}
