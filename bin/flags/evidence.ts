/** What the commands that judge evidence share. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { orBlock, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { readEvidence, readShards } from "../../evidence-schema/read.ts";
import { approvalIn, partsOf } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { judgeInOwnProcess } from "../../tools/judge/judge-process.ts";
import type { Selection } from "../../tools/run/approval.ts";
import type { Judged } from "../../tools/run/run.ts";
import { nonEmpty, repeatable, shard } from "./values.ts";

export interface JudgingOptions extends Selection {
  readonly trust?: string[];
  readonly current?: string;
  readonly bundle?: string;
}

export const EVIDENCE = "the evidence of one run: a folder or a .tar.gz";
const BUNDLE = "the approved bundle, if it is not in this machine's store";

export function judgingOptions(command: Command): Command {
  return command
    .requiredOption(
      "--trust <OWNER_KEY>",
      "the owner's public key (repeatable); a self-approved run leaves owner.pub.pem",
      repeatable,
    )
    .option("--shard <I/N>", "take the evidence as this shard alone, and not as a whole run", shard)
    .option("--current <APPROVAL>", "block unless the run was under this approval", nonEmpty)
    .option("--bundle <FILE>", BUNDLE, nonEmpty);
}

/** For commands that only show a run. */
export function readingOptions(command: Command): Command {
  return command
    .option("--trust <OWNER_KEY>", "the owner's public key (repeatable); a self-approved run needs none", repeatable)
    .option("--bundle <FILE>", BUNDLE, nonEmpty);
}

async function ownKeyOf(evidence: Evidence, path: string): Promise<KeyObject[]> {
  const pem = evidence.get(FILES.ownerKey);
  const own = pem && orBlock("trust-unusable", `${path} has a damaged key`, () => parsePublicKey(String(pem)));
  const [claimed] = own ? await openAll("approval", [approvalIn(evidence)], [own]) : [];
  return own && claimed?.predicate.selfApproved !== false ? [own] : [];
}

/**
 * Several paths are the shards of one run. With `showing` and no `--trust`, a self-approved run is held against the key
 * that came with it. No other run is.
 */
export async function judgePaths(
  paths: readonly string[],
  options: JudgingOptions,
  showing = false,
): Promise<Judged & { evidence: Evidence; owners: KeyObject[] }> {
  const [path = ""] = paths;
  const evidence = paths.length === 1 ? await readEvidence(path) : await readShards(paths);
  const owners = await readTrust(options.trust ?? []);
  if (showing && owners.length === 0)
    for (const part of partsOf(evidence)) owners.push(...(await ownKeyOf(part, path)));
  if (owners.length === 0) throw new UsageError(`${path} is of an approved run. Name its owner's key with --trust.`);

  const current = options.current ? await readApproval(options.current, owners) : undefined;
  const given = options.bundle ? await readBundle(options.bundle) : undefined;
  const { only, require } = options;
  // Of two runs, the given bundle may be that of only one.
  const bundle = (digest: string): Buffer | undefined =>
    showing ? (findBundle(digest) ?? given) : (given ?? findBundle(digest));
  const verdict = await judgeInOwnProcess(evidence, {
    owners,
    current,
    bundle,
    only,
    require,
    whole: !showing && !options.shard,
  });
  const { index, count } = options.shard ?? {};
  if (index && verdict.candidate && (verdict.shard?.index !== index || verdict.shard.count !== count))
    throw new UsageError(`The evidence is not that of shard ${index}/${count} alone.`);
  const kept = verdict.run && new RunFolder(home(), verdict.run).storage;
  const flags = given && sha256(given) === verdict.bundle ? ["--bundle", options.bundle ?? ""] : [];
  return {
    verdict,
    evidence,
    owners,
    out: paths.length === 1 ? path : undefined,
    storage: kept && existsSync(kept) ? kept : undefined,
    flags,
  };
}
