/** A commit's uv.lock names the URL of each file, and `uv sync` fetches those URLs whatever index it is set to use. */
import { join } from "node:path";
import { readPlainFile } from "../../evidence-schema/evidence.ts";

const MAX_LOCK_BYTES = 2 ** 26;

/** The origins of the lock's indexes and files, such as `https://host`. There are none if uv will not find a lock either. */
export function originsInLock(source: string): string[] {
  let lock: string;
  try {
    lock = String(readPlainFile(join(source, "uv.lock"), MAX_LOCK_BYTES));
  } catch {
    return [];
  }
  const named = new Set(lock.match(/(?<=\b(?:registry|url) = ")https?:\/\/[^/"]+/g));
  return [...named].filter((url) => URL.canParse(url)).map((url) => new URL(url).origin);
}
