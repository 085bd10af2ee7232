import { randomInt } from "node:crypto";
import { type Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readConfiguration } from "../../platform/configuration-file.ts";
import { explorationLines } from "../../reports/exploration.ts";
import { withReference } from "../../tools/contract/faults.ts";
import { explore } from "../../tools/explore/explore.ts";
import { isSandboxed } from "../../tools/run/terms.ts";
import { uncommittedWarning } from "../../tools/run/uncommitted.ts";
import { CONFIG_FLAG } from "../flags/approval.ts";
import { CANDIDATE_FLAGS, candidateOf } from "../flags/candidate.ts";
import { withFlags } from "../flags/groups.ts";
import { JOBS_FLAG, unrecordedFlags } from "../flags/run.ts";
import { path, positive } from "../flags/values.ts";
import { EXIT, print, printJson, warn, withProgress } from "../output.ts";

const USUAL_MINUTES = 5;

function seedOf(value: string): number {
  if (/^\d{1,9}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("Give a whole number of at most nine digits.");
}

function minutesOf(value: string): number {
  if (/^\d{0,5}\.?\d+$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Give a number above 0, such as 20 or 0.5.");
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, CONFIG_FLAG, JOBS_FLAG, CANDIDATE_FLAGS)
    .option("--seed <N>", "gives the same sequences of steps again (default: a new seed)", seedOf)
    .option(
      "--minutes <N>",
      `make new sequences for this long (default: ${USUAL_MINUTES}, without --sequences)`,
      minutesOf,
    )
    .option("--sequences <N>", "play this many new sequences at most", positive)
    .option("--until-finding", "make no new sequences once there is a finding")
    .option("--no-set-aside", "also count the faults that a proposed rule states already")
    .option("--out <DIR>", "where findings are saved, new or empty (default: evidence/explore-ID)", path)
    .option("--json", "print one JSON object")
    .action(async (flags) => {
      const candidate = await withReference(candidateOf(flags), {}, builtInBundle());
      const warning = await uncommittedWarning(candidate);
      if (warning) warn(warning);
      const minutes = flags.minutes ?? (flags.sequences ? Infinity : USUAL_MINUTES);
      const request = {
        candidate,
        sandboxed: isSandboxed(candidate, flags),
        configuration: flags.config ? await readConfiguration(flags.config) : undefined,
        jobs: flags.jobs,
        providerListen: flags.providerListen,
        providerUrl: flags.providerUrl,
        seed: flags.seed ?? randomInt(1e9),
        seconds: minutes * 60,
        sequences: flags.sequences ?? Infinity,
        untilFinding: flags.untilFinding ?? false,
        setAside: flags.setAside,
        out: flags.out,
        flags: unrecordedFlags(flags),
      };
      const exploration = await withProgress((say) => explore({ ...request, say, interrupt }));
      if (flags.json) printJson(exploration);
      else print(...explorationLines(exploration));
      process.exitCode = EXIT[exploration.result];
    });
}
