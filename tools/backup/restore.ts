/** Adds what a backup has, and a state folder lacks. Nothing that is whole is written over, so newer runs stay. */
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { withLock } from "../../controller/state/lock.ts";
import { RunFolder, runsWithFolder } from "../../controller/state/run-folder.ts";
import { type LogEntry, openByOwnKey } from "../../evidence-schema/attempts.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../platform/files.ts";
import { BACKUP, SMALL_PARTS } from "./backup.ts";

export interface Restored {
  readonly entries: number;
  readonly runs: number;
}

function verifies({ envelope }: LogEntry): Promise<boolean> {
  return openByOwnKey("attempt", envelope).then(
    () => true,
    () => false,
  );
}

/** The names of the backup's entries that the log lacks, or has in a damaged form. */
async function entriesToRestore(backup: AttemptLog, log: AttemptLog): Promise<string[]> {
  const names: string[] = [];
  const length = backup.length();
  for (let index = 0; index < length; index += 1) {
    const [saved] = backup.entries(index, index + 1);
    const [present] = log.entries(index, index + 1);
    if (!saved || saved.envelope === present?.envelope) continue;
    if (!present || !(await verifies(present))) names.push(saved.name);
    else if (await verifies(saved)) {
      const advice = "Move that state folder away, and restore again.";
      throw new UsageError(`${log.folder} has gone on without the backup's entries, from ${saved.name}. ${advice}`);
    }
  }
  return names;
}

function copyWhatIsMissing(from: string, to: string): void {
  if (existsSync(from)) cpSync(from, to, { recursive: true, force: false });
}

async function restoreState(state: string, home: string): Promise<Restored> {
  const backup = new AttemptLog(state);
  const log = new AttemptLog(home);
  const names = await entriesToRestore(backup, log);
  // The evidence comes before the entries that name it, so that a restore that is cut short can be run again.
  const runs = runsWithFolder(state).filter((run) => !existsSync(new RunFolder(home, run).archive));
  for (const run of runs) copyWhatIsMissing(new RunFolder(state, run).path, new RunFolder(home, run).path);
  for (const part of SMALL_PARTS) copyWhatIsMissing(join(state, part), join(home, part));
  mkdirSync(log.folder, { recursive: true });
  for (const name of names) replaceFile(join(log.folder, name), readFileSync(join(backup.folder, name)));
  rmSync(log.indexFolder, { recursive: true, force: true });
  return { entries: names.length, runs: runs.length };
}

/** With `settingsFolder`, the settings and keys that are missing there are restored too. */
export async function restore(backup: string, home: string, settingsFolder: string | undefined): Promise<Restored> {
  if (!existsSync(join(backup, BACKUP.marker)))
    throw new UsageError(`${backup} is no whole backup from \`assay backup\`.`);
  if (settingsFolder && !existsSync(join(backup, BACKUP.settings))) {
    throw new UsageError(`${backup} has no settings or keys: it was made without --settings.`);
  }
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const restored = await withLock(home, "service", 2, () => restoreState(join(backup, BACKUP.state), home));
  if (settingsFolder) copyWhatIsMissing(join(backup, BACKUP.settings), settingsFolder);
  return restored;
}
