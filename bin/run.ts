import type { Command } from "commander";
import { type ConductOptions, conductOptions, conductRun } from "./conduct.ts";

export function define(command: Command, interrupt: AbortSignal): void {
  conductOptions(command).action((options: ConductOptions) => conductRun(options, interrupt));
}
