/** Evidence as one `.tar.gz`. It is unpacked in memory only, so no name in it ever becomes a path. */
import { basename, dirname } from "node:path/posix";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import tar from "tar-stream";
import { Blocked, messageOf } from "./blocked.ts";
import { type Evidence, MAX_EVIDENCE_BYTES } from "./evidence.ts";
import { FILES } from "./files.ts";

const MAX_ENTRIES = 1000;
const KNOWN: readonly string[] = Object.values(FILES);

export async function packArchive(evidence: Evidence): Promise<Buffer> {
  const archive = tar.pack();
  for (const [name, bytes] of evidence) archive.entry({ name, mtime: new Date(0), mode: 0o644 }, bytes);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

/** Whatever `tar` could unpack in another way than we read it is refused. The files may lie in one folder. */
async function unpack(bytes: Buffer): Promise<Evidence> {
  const entries = tar.extract();
  entries.end(gunzipSync(bytes, { maxOutputLength: MAX_EVIDENCE_BYTES }));
  const evidence = new Map<string, Buffer>();
  const [paths, folders] = [new Set<string>(), new Set<string>()];
  for await (const entry of entries) {
    const { name, type } = entry.header;
    const parts = name.split(/[/\\]/);
    const path = parts.filter((part) => part !== "" && part !== ".").join("/");
    if (parts[0] === "" || parts.includes("..")) throw new Error(`${name} leads out of it`);
    if (type !== "file" && type !== "directory") throw new Error(`${name} is a ${type}, not a plain file`);
    if (paths.has(path.toLowerCase())) throw new Error(`${name} is in it twice`);
    if (paths.add(path.toLowerCase()).size > MAX_ENTRIES) throw new Error(`it has over ${MAX_ENTRIES} entries`);
    if (type !== "file" || !KNOWN.includes(basename(path))) entry.resume();
    else {
      if (folders.add(dirname(path)).size > 1) throw new Error("it has evidence in more than one folder");
      evidence.set(basename(path), await buffer(entry));
    }
  }
  if (evidence.size === 0) throw new Error("it holds no evidence");
  return evidence;
}

export function unpackArchive(bytes: Buffer): Promise<Evidence> {
  return unpack(bytes).catch((error: unknown) => {
    throw new Blocked("archive-invalid", `The archive is refused: ${messageOf(error)}`);
  });
}
