/** The evidence of a joined run: that of each shard, unchanged, in a folder of its own. */
import { Blocked } from "./blocked.ts";
import { type Evidence, MAX_EVIDENCE_BYTES, TOO_LARGE } from "./evidence.ts";
import { FILES, MAX_SHARDS, SHARD_FOLDERS } from "./files.ts";

/** Empty unless the evidence is of a joined run. */
export function shardsIn(evidence: Evidence): Evidence[] {
  const within = (folder: string): Evidence =>
    new Map(
      [...evidence].flatMap(([name, file]) =>
        name.startsWith(`${folder}/`) ? [[name.slice(folder.length + 1), file]] : [],
      ),
    );
  return SHARD_FOLDERS.map(within).filter(({ size }) => size > 0);
}

/** Each shard's evidence, or that of the one run. */
export function partsOf(evidence: Evidence): Evidence[] {
  const shards = shardsIn(evidence);
  return shards.length > 0 ? shards : [evidence];
}

export function joinEvidence(given: readonly Evidence[]): Evidence {
  const shards = given.flatMap(partsOf);
  if (shards.length > MAX_SHARDS) throw new Blocked("shard-doubled", `A run has at most ${MAX_SHARDS} shards.`);
  const files = shards.flatMap((shard, index) =>
    [...shard].map(([name, file]) => [`${SHARD_FOLDERS[index]}/${name}`, file] as const),
  );
  if (files.reduce((sum, [, { length }]) => sum + length, 0) > MAX_EVIDENCE_BYTES)
    throw new Blocked("evidence-unreadable", `The shards' evidence cannot be joined: ${TOO_LARGE}`);
  return new Map(files);
}

/** The approval's envelope, not yet verified. Of a joined run, it is the first shard's. */
export function approvalIn(evidence: Evidence): string {
  return String(partsOf(evidence)[0]?.get(FILES.approval));
}
