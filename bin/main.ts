import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Command, CommanderError } from "@commander-js/extra-typings";
import { built, expandHome } from "../platform/places.ts";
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

/** `doctor` checks the file of settings. For every other command that takes that file, it stands for flags. */
async function withSettings(program: Command, argv: readonly string[]): Promise<readonly string[]> {
  const named = program.commands.find((each) => each.name() === argv[2] && each.name() !== "doctor");
  const subcommand = named?.commands.find((each) => each.name() === argv[3]);
  const command = [named, subcommand].find((each) => each?.options.some(({ long }) => long === "--settings"));
  const start = command === named ? 3 : 4;
  const args = argv.slice(start);
  if (!command || args.includes("--help")) return argv;
  const { values } = parseArgs({ args, options: { settings: { type: "string" } }, strict: false });
  const file = values.settings ?? process.env.ASSAY_SETTINGS;
  if (typeof file !== "string" || file.trim() === "") return argv;
  const { flagsFrom } = await import("./flags/settings.ts");
  return [...argv.slice(0, start), ...(await flagsFrom(expandHome(file), command, args)), ...args];
}

/** Gives the exit status. A command sets its own in `process.exitCode`. */
export async function main(argv: readonly string[], interrupt: AbortSignal): Promise<number> {
  try {
    const program = await programFor(argv[2] === "help" ? argv[3] : argv[2], interrupt);
    await program.parseAsync(await withSettings(program, argv));
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
    // Loaded only now, so that `--help` loads little.
    const { showError } = await import("./show/error.ts");
    return showError(error, argv.includes("--json"));
  }
  return Number(process.exitCode ?? 0);
}
