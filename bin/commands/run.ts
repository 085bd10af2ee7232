import { once } from "node:events";
import { join, resolve } from "node:path";
import { Command, Option } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { cache, EVIDENCE_ROOT, home } from "../../platform/places.ts";
import { liveLines } from "../../reports/live.ts";
import type { LiveRequest } from "../../tools/run/request.ts";
import { run } from "../../tools/run/run.ts";
import { untilSave } from "../../tools/run/watch.ts";
import { candidateOf } from "../flags/candidate.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { RUN_FLAGS, type RunFlags, requestOf } from "../flags/run.ts";
import { warn, withProgress } from "../output.ts";
import { showRun } from "../show/run.ts";

const FLAGS = withFlags(new Command(), RUN_FLAGS)
  .option("--quick", "a first look: three scenarios, unless another flag says what to test")
  .option("--bail", "stop at the first failure of a required rule")
  .option("--watch", "with --tree: run again each time that a file is saved")
  .addOption(
    new Option("--daily", "log it as the day's run, for `assay publish`").conflicts(["mergeInto", "shard", "tree"]),
  );
type Flags = FlagsOf<typeof FLAGS>;

const FIRST_LOOK = ["WS-REPLAY-001", "WS-RESTART-001", "LEGACY-EVENTS-001"];

/** `npm start` always gives `--quick`, so any flag that says what to test must outrank it. */
function saysWhatToTest(flags: RunFlags): boolean {
  const { fault, only, require, bundle, terms, contract } = flags;
  const namesServer = candidateOf(flags).kind !== "reference";
  return namesServer || [fault, only, require, bundle, terms, contract].some((value) => value !== undefined);
}

/** Says nothing of a run that `cancel` has ended, unless the user ended it. `secret` are folders to hide from the server. */
async function runOnce(flags: Flags, interrupt: AbortSignal, cancel = interrupt, secret: string[] = []): Promise<void> {
  const only = flags.quick && !saysWhatToTest(flags) ? FIRST_LOOK : flags.only;
  const request = await requestOf({ ...flags, only });
  const judged = await withProgress((say, note) => {
    const live: LiveRequest = {
      bail: flags.bail ?? false,
      show(scenario) {
        for (const line of liveLines(scenario)) note(line);
      },
    };
    return run({ ...request, daily: flags.daily, live, say, secret, interrupt: cancel });
  });
  const isOutdated = cancel.aborted && !interrupt.aborted;
  if (!isOutdated) await showRun(judged, flags);
}

/** The exit status is that of the last run. With `--out`, each run has a numbered folder in it. */
async function runOnEachSave(flags: Flags, interrupt: AbortSignal): Promise<void> {
  const candidate = candidateOf(flags);
  if (candidate.kind !== "tree") throw new UsageError("--watch is for --tree.");
  const ownFolders = [flags.out ?? EVIDENCE_ROOT, EVIDENCE_ROOT, home(), cache()].map((folder) => resolve(folder));
  for (let number = 1; !interrupt.aborted; number += 1) {
    const saved = await untilSave(candidate.folder, ownFolders, interrupt);
    await runOnce({ ...flags, out: flags.out && join(flags.out, String(number)) }, interrupt, saved, ownFolders);
    if (saved.aborted) continue;
    warn(`Watching ${candidate.folder} for the next save. Ctrl-C ends that.`);
    await once(saved, "abort");
  }
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, FLAGS).action((flags) =>
    flags.watch ? runOnEachSave(flags, interrupt) : runOnce(flags, interrupt),
  );
}
