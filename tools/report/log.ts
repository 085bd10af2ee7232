import { existsSync } from "node:fs";
import { join } from "node:path";
import { FILES, SHARD_FOLDERS } from "../../evidence-schema/files.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import type { Judged } from "../judge/judged.ts";

/** Of a joined run: the folder of the first shard that did not pass. */
function folderOf({ shards }: Verdict): string {
  if (!shards) return "";
  const firstUnpassed = shards.findIndex(({ result }) => result !== "pass");
  return SHARD_FOLDERS[Math.max(firstUnpassed, 0)] ?? "";
}

/** Where a reader finds the server's log, or the build's log if no server started. */
export function logOf({ verdict, evidence, out }: Judged): string | undefined {
  const names = [FILES.log, FILES.buildLog].map((each) => join(folderOf(verdict), each));
  const name = names.find((each) => evidence?.has(each));
  if (!out || !name) return undefined;
  return existsSync(join(out, name)) ? join(out, name) : `${name} in ${out}`;
}
