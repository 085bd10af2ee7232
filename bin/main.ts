import { readFileSync } from "node:fs";
import { Command, CommanderError } from "@commander-js/extra-typings";
import { built } from "../platform/places.ts";
import { ABOUT, FIRST_EXAMPLES, GROUPS } from "./help.ts";
import { EXIT } from "./output.ts";

function examplesText(examples: readonly string[] | undefined): string {
  return examples ? ["\nExamples:", ...examples.map((line) => `  assay ${line}`)].join("\n") : "";
}

async function programFor(asked: string | undefined, interrupt: AbortSignal): Promise<Command> {
  const { version }: { version: string } = JSON.parse(readFileSync(built("../package.json"), "utf8"));
  const program = new Command("assay").description(ABOUT).version(version).exitOverride();
  program.addHelpText("after", examplesText(FIRST_EXAMPLES));
  program.addHelpText("afterAll", "\nExit status: 0 pass, 1 fail, 2 blocked, 64 wrong usage.");
  for (const [heading, entries] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const [name, { summary, examples, load }] of Object.entries(entries)) {
      const command = program.command(name).description(summary).addHelpText("after", examplesText(examples));
      if (name === asked) (await load()).define(command, interrupt);
      else command.action(() => program.error(`error: put the command first, as in: assay ${name} …`));
    }
  }
  program.commandsGroup("Help:").helpCommand("help [command]", "show a command's flags");
  return program;
}

/** Gives the exit status. A command sets its own in `process.exitCode`. */
export async function main(argv: readonly string[], interrupt: AbortSignal): Promise<number> {
  try {
    const program = await programFor(argv[2] === "help" ? argv[3] : argv[2], interrupt);
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
    // Loaded only now, so that `--help` loads little.
    const { showError } = await import("./show/error.ts");
    return showError(error, argv.includes("--json"));
  }
  return Number(process.exitCode ?? 0);
}
