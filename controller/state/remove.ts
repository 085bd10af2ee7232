import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";

/** A candidate may leave folders that are locked, or too deep for one path. Neither `rm` nor `chmod` follows a link in them. */
export async function removeTree(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const script = 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1"; rm -rf "$1"; }';
  await promisify(execFile)("/bin/sh", ["-c", script, "sh", path], { env: { PATH: "/usr/bin:/bin" } });
}
