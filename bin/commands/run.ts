import { type Command, Option } from "@commander-js/extra-typings";
import { liveLines } from "../../reports/live.ts";
import type { LiveRequest } from "../../tools/run/request.ts";
import { run } from "../../tools/run/run.ts";
import { candidateOf } from "../flags/candidate.ts";
import { withFlags } from "../flags/groups.ts";
import { RUN_FLAGS, type RunFlags, requestOf } from "../flags/run.ts";
import { withProgress } from "../output.ts";
import { showRun } from "../show/run.ts";

const FIRST_LOOK = ["WS-REPLAY-001", "WS-RESTART-001", "LEGACY-EVENTS-001"];

/** `npm start` always gives `--quick`, so any flag that says what to test must outrank it. */
function saysWhatToTest(flags: RunFlags): boolean {
  const { fault, only, require, bundle, terms, contract } = flags;
  const namesServer = candidateOf(flags).kind !== "reference";
  return namesServer || [fault, only, require, bundle, terms, contract].some((value) => value !== undefined);
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, RUN_FLAGS)
    .option("--quick", "a first look: three scenarios, unless another flag says what to test")
    .option("--bail", "stop at the first failure of a required rule")
    .addOption(new Option("--daily", "log it as the day's run, for `assay publish`").conflicts(["mergeInto", "shard"]))
    .action(async (flags) => {
      const only = flags.quick && !saysWhatToTest(flags) ? FIRST_LOOK : flags.only;
      const request = await requestOf({ ...flags, only });
      const judged = await withProgress((say, note) => {
        const live: LiveRequest = {
          bail: flags.bail ?? false,
          show(scenario) {
            for (const line of liveLines(scenario)) note(line);
          },
        };
        return run({ ...request, daily: flags.daily, live, say, interrupt });
      });
      await showRun(judged, flags);
    });
}
