import type { Command } from "commander";
import { candidateOf } from "../flags/candidate.ts";
import { type ConductOptions, conductOptions, conductRun } from "../flags/run.ts";

const FIRST_LOOK = ["WS-REPLAY-001", "WS-RESTART-001", "LEGACY-EVENTS-001"];

export function define(command: Command, interrupt: AbortSignal): void {
  conductOptions(command)
    .option("--quick", "a first look: three scenarios, unless a candidate, a fault or --only asks for more")
    .addOption(
      command.createOption("--daily", "log it as the day's run, for `assay publish`").conflicts(["mergeInto", "shard"]),
    )
    .action((options: ConductOptions & { quick?: boolean }) => {
      const plain =
        candidateOf(options).kind === "reference" &&
        !(options.fault || options.only || options.require || options.bundle || options.terms || options.contract);
      return conductRun(options.quick && plain ? { ...options, only: FIRST_LOOK } : options, interrupt);
    });
}
