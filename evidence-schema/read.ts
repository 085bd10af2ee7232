import { realpathSync, statSync } from "node:fs";
import { unpackArchive } from "./archive.ts";
import { orBlock } from "./blocked.ts";
import { type Evidence, MAX_EVIDENCE_BYTES, readFolder, readPlainFile } from "./evidence.ts";
import { MAX_SHARDS } from "./files.ts";
import { joinEvidence } from "./shards.ts";

/** Evidence in either form: a folder or an archive. */
export async function readEvidence(path: string): Promise<Evidence> {
  const archive = orBlock("evidence-unreadable", `${path} cannot be read`, () =>
    statSync(path).isDirectory() ? undefined : readPlainFile(realpathSync(path), MAX_EVIDENCE_BYTES),
  );
  return archive ? unpackArchive(archive) : readFolder(path);
}

export async function readShards(paths: readonly string[]): Promise<Evidence> {
  const shards: Evidence[] = [];
  // One more than the limit is enough to be refused.
  for (const path of paths.slice(0, MAX_SHARDS + 1)) shards.push(await readEvidence(path));
  return joinEvidence(shards);
}
