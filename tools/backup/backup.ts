/** Copies a state folder, and the folder of the settings and keys, while the service goes on. */
import { chmodSync, cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { withLock } from "../../controller/state/lock.ts";
import { RunFolder, runsWithFolder } from "../../controller/state/run-folder.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { makeEmptyFolder, namesIn } from "../../platform/files.ts";

/** A backup has these. The marker is written last, so a backup that was cut short has none. */
export const BACKUP = { state: "state", settings: "settings", marker: "assay-backup.json" } as const;

/** Besides the log and the runs. Locks, indexes and the candidates' storage are left out. */
export const SMALL_PARTS = ["leases", "gaps", "waivers", "bundles", "service", "publisher"];

const PRUNING_WAIT_SECONDS = 900;

/** A file may go while it is being copied, as a lease does when its run ends. */
function copyIfPresent(from: string, to: string): void {
  try {
    mkdirSync(dirname(to), { recursive: true });
    cpSync(from, to, { recursive: true });
  } catch (error) {
    if (existsSync(from)) throw error;
  }
}

async function copyRun(home: string, state: string, run: string): Promise<void> {
  const from = new RunFolder(home, run);
  const to = new RunFolder(state, run);
  // Of a run that is under way, this is an archive of what has been written so far.
  const archive = await from.readArchive();
  if (!archive) return;
  mkdirSync(to.path, { recursive: true });
  to.keep(archive);
  for (const name of namesIn(from.path).filter((each) => each.endsWith(".html.gz"))) {
    copyIfPresent(join(from.path, name), join(to.path, name));
  }
}

export interface BackedUp {
  readonly entries: number;
  readonly runs: number;
}

/** The log is copied first. A run's evidence is written before the log names it, so the backup has all that its log names. */
async function copyState(home: string, state: string): Promise<BackedUp> {
  const log = new AttemptLog(home);
  const copy = new AttemptLog(state);
  const entries = log.length();
  mkdirSync(copy.folder, { recursive: true });
  for (let index = 0; index < entries; index += 1) {
    for (const { name } of log.entries(index, index + 1)) cpSync(join(log.folder, name), join(copy.folder, name));
  }
  for (const part of SMALL_PARTS) {
    for (const name of namesIn(join(home, part))) copyIfPresent(join(home, part, name), join(state, part, name));
  }
  for (const run of runsWithFolder(home)) await copyRun(home, state, run);
  return { entries, runs: runsWithFolder(state).length };
}

export async function backUp(home: string, settingsFolder: string | undefined, out: string): Promise<BackedUp> {
  if (!existsSync(home)) throw new UsageError(`There is no state folder ${home}. Name it in ASSAY_HOME.`);
  const container = [home, settingsFolder].find((folder) => folder && !relative(folder, resolve(out)).startsWith(".."));
  if (container) throw new UsageError(`The backup must lie outside ${container}.`);
  makeEmptyFolder(out);
  chmodSync(out, 0o700);
  if (settingsFolder) cpSync(settingsFolder, join(out, BACKUP.settings), { recursive: true });
  const backedUp = await withLock(home, "pruning", PRUNING_WAIT_SECONDS, () =>
    copyState(home, join(out, BACKUP.state)),
  );
  const marker = { format: "assay.backup/1", at: new Date().toISOString(), ...backedUp };
  writeFileSync(join(out, BACKUP.marker), `${JSON.stringify(marker)}\n`);
  return backedUp;
}
