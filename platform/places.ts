/** Where assay's own files are, and where it keeps things on this machine. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Blocked, systemCodeOf } from "../evidence-schema/blocked.ts";

/** A file of the compiled package. */
export function built(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export const BUILT_IN_BUNDLE = built("agent-server.bundle.json");

export const REFERENCE = built("programs/reference");

/** The defaults, in the current folder. */
export const EVIDENCE_ROOT = "evidence";
export const KEYS_FOLDER = "keys";

/** A shell expands `~` only at the start of a word, and not in quotes or in a service's settings. */
export function expandHome(path: string): string {
  return path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
}

/** The state folder, for what must be kept: bundles, the attempt log, evidence, and the storage of failed runs. */
export function home(): string {
  const { ASSAY_HOME, XDG_STATE_HOME } = process.env;
  return resolve(expandHome(ASSAY_HOME || join(XDG_STATE_HOME || "~/.local/state", "assay")));
}

/** For what can be made again: installed candidates and clients. */
export function cache(): string {
  const { ASSAY_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(expandHome(ASSAY_CACHE || join(XDG_CACHE_HOME || "~/.cache", "assay")));
}

function liesOnSameBranch(a: string, b: string): boolean {
  return `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}

/** Names the cause if the system refused to write in, or to make, one of the two folders above. */
export function unwritableFolder(error: unknown, wanted?: string): Blocked | undefined {
  const isRefusal = ["EACCES", "EPERM", "EROFS"].includes(systemCodeOf(error) ?? "");
  if (!isRefusal || !(error instanceof Error && "path" in error)) return undefined;
  const folders = [
    { folder: home(), keeps: "its log and evidence", variable: "ASSAY_HOME" },
    { folder: cache(), keeps: "its builds", variable: "ASSAY_CACHE" },
  ];
  const refused = folders.find(({ folder }) => liesOnSameBranch(folder, wanted ?? resolve(String(error.path))));
  if (!refused) return undefined;
  const { folder, keeps, variable } = refused;
  const reason = `assay keeps ${keeps} in ${folder}, and cannot write there (${error.message}). Set ${variable}.`;
  return new Blocked("folder-unwritable", reason);
}
