/** What the commands that judge evidence share. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { RunFolder } from "../controller/state/run-folder.ts";
import { orBlock, UsageError } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { readEvidence } from "../evidence-schema/read.ts";
import { openAll } from "../evidence-schema/statements.ts";
import { judge } from "../judge/judge.ts";
import type { Selection } from "../runner/authority.ts";
import { findBundle } from "../runner/bundles.ts";
import { readApproval, readBundle, readTrust } from "../runner/inputs.ts";
import { home } from "../runner/places.ts";
import type { Judged } from "../runner/run.ts";
import { nonEmpty, repeatable } from "./options.ts";

export interface JudgingOptions extends Selection {
  readonly trust?: string[];
  readonly current?: string;
  readonly bundle?: string;
}

export const EVIDENCE = "the evidence of one run: a folder or a .tar.gz";
const BUNDLE = "the approved bundle, if it is not in this machine's store";

export function judgingOptions(command: Command): Command {
  return command
    .argument("<EVIDENCE>", EVIDENCE)
    .requiredOption(
      "--trust <OWNER_KEY>",
      "the owner's public key (repeatable); a self-approved run leaves owner.pub.pem",
      repeatable,
    )
    .option("--current <APPROVAL>", "block unless the run was under this approval", nonEmpty)
    .option("--bundle <FILE>", BUNDLE, nonEmpty);
}

/** For commands that only show a run. */
export function readingOptions(command: Command): Command {
  return command
    .option("--trust <OWNER_KEY>", "the owner's public key (repeatable); a self-approved run needs none", repeatable)
    .option("--bundle <FILE>", BUNDLE, nonEmpty);
}

/** With `ownKey` and no `--trust`, a self-approved run is held against the key that came with it. No other run is. */
export async function judgePath(
  path: string,
  options: JudgingOptions,
  ownKey = false,
): Promise<Judged & { evidence: Evidence; owners: KeyObject[] }> {
  const evidence = await readEvidence(path);
  const trusted = await readTrust(options.trust ?? []);
  const pem = ownKey && trusted.length === 0 ? evidence.get(FILES.ownerKey) : undefined;
  const own = pem && orBlock("trust-unusable", `${path} has a damaged key`, () => parsePublicKey(String(pem)));
  const [claimed] = own ? await openAll("approval", [String(evidence.get(FILES.approval))], [own]) : [];
  const owners = own && claimed?.predicate.selfApproved !== false ? [own] : trusted;
  if (owners.length === 0) throw new UsageError(`${path} is of an approved run. Name its owner's key with --trust.`);

  const current = options.current ? await readApproval(options.current, owners) : undefined;
  const given = options.bundle ? await readBundle(options.bundle) : undefined;
  const { only, require } = options;
  // Of two runs, the given bundle may be that of only one.
  const bundle = (digest: string): Buffer | undefined =>
    ownKey ? (findBundle(digest) ?? given) : (given ?? findBundle(digest));
  const verdict = await judge(evidence, { owners, current, bundle, only, require });
  const kept = verdict.run && new RunFolder(home(), verdict.run).storage;
  const flags = given && sha256(given) === verdict.bundle ? ["--bundle", options.bundle ?? ""] : [];
  return { verdict, evidence, owners, out: path, storage: kept && existsSync(kept) ? kept : undefined, flags };
}
