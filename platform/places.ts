/** Where assay's own files are, and where it keeps things on this machine. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A file of the compiled package. */
export function built(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

export const BUILT_IN_BUNDLE = built("agent-server.bundle.json");

export const REFERENCE = built("programs/reference");

/** The defaults, in the current folder. */
export const EVIDENCE_ROOT = "evidence";
export const KEYS_FOLDER = "keys";

/** What must be kept: bundles, the attempt log, and the storage of failed runs. */
export function home(): string {
  const { ASSAY_HOME, XDG_STATE_HOME } = process.env;
  return resolve(ASSAY_HOME || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "assay"));
}

/** What can be made again: installed candidates. */
export function cache(): string {
  const { ASSAY_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(ASSAY_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "assay"));
}
