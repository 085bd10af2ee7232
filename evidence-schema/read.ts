import { realpathSync, statSync } from "node:fs";
import { unpackArchive } from "./archive.ts";
import { orBlock } from "./blocked.ts";
import { type Evidence, MAX_EVIDENCE_BYTES, readFolder, readPlainFile } from "./evidence.ts";

/** Evidence in either form: a folder or an archive. */
export async function readEvidence(path: string): Promise<Evidence> {
  const archive = orBlock("evidence-unreadable", `${path} cannot be read`, () =>
    statSync(path).isDirectory() ? undefined : readPlainFile(realpathSync(path), MAX_EVIDENCE_BYTES),
  );
  return archive ? unpackArchive(archive) : readFolder(path);
}
