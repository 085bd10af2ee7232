import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { z } from "zod";
import { causeOf, UsageError } from "../evidence-schema/blocked.ts";
import { blockedVerdict } from "../evidence-schema/verdict.ts";
import { plain } from "../reports/text.ts";
import { built } from "../runner/places.ts";
import { judgeCommand } from "./judge.ts";
import { EXIT, showVerdict } from "./output.ts";
import { runCommand } from "./run.ts";

const { version, description } = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(readFileSync(built("../package.json"), "utf8")));

/** Gives the exit status. A command sets its own in `process.exitCode`. */
export async function main(argv: readonly string[], interrupt: AbortSignal): Promise<number> {
  const program = new Command("assay").description(description).version(version).exitOverride();
  program.addHelpText("afterAll", "\nExit status: 0 pass, 1 fail, 2 blocked, 64 wrong usage.");
  runCommand(program, interrupt);
  judgeCommand(program);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
    if (error instanceof UsageError) {
      console.error(`error: ${error.message.split("\n").map(plain).join("\n")}`);
      return EXIT.usage;
    }
    showVerdict(blockedVerdict(causeOf(error)), { json: argv.includes("--json") });
  }
  return Number(process.exitCode ?? 0);
}
