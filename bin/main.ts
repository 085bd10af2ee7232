import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { built } from "../platform/places.ts";

const WRONG_USAGE = 64;

type Define = (command: Command, interrupt: AbortSignal) => void;

/** Only the command that is asked for is loaded. So `approve` never has the code that runs a bundle in its process. */
const COMMANDS: Record<string, [summary: string, load: () => Promise<{ define: Define }>]> = {
  run: ["start a candidate, verify it, judge the evidence and clean up", () => import("./commands/run.ts")],
  prepare: ["start a candidate, and write a ticket for a verifier elsewhere", () => import("./commands/prepare.ts")],
  verify: ["play the scenarios with a ticket, and fetch the evidence", () => import("./commands/verify.ts")],
  judge: ["check a run's proofs and apply the rules, offline", () => import("./commands/judge.ts")],
  build: ["build a candidate into the cache, for runs that are to come", () => import("./commands/build.ts")],
  join: ["log a run's shards as one attempt, which can be published", () => import("./commands/join.ts")],
  report: ["write a run as one HTML page, as JUnit XML or as Markdown", () => import("./commands/report.ts")],
  diff: ["compare two runs: their rules, and what they were given", () => import("./commands/diff.ts")],
  bisect: ["find the first release or commit at which a rule changes", () => import("./commands/bisect.ts")],
  explore: ["search for faults that no scenario was written for", () => import("./commands/explore.ts")],
  init: ["make a small contract for another server", () => import("./commands/init.ts")],
  export: ["write evidence as an archive, and its verdict as an attestation", () => import("./commands/export.ts")],
  rules: ["list the contract's scenarios and rules", () => import("./commands/rules.ts")],
  runs: [
    "list attempts, fetch their evidence, or release the storage that they keep",
    () => import("./commands/runs.ts"),
  ],
  doctor: [
    "check this machine or rehearse a deployment, and give the fix for each fault",
    () => import("./commands/doctor.ts"),
  ],
  keygen: ["make the keys of the owner and the roles", () => import("./commands/keygen.ts")],
  pack: ["pack a contract into a bundle", () => import("./commands/pack.ts")],
  qualify: ["prove each rule on the reference server, good and broken", () => import("./commands/qualify.ts")],
  approve: ["review what has changed, then sign an approval", () => import("./commands/approve.ts")],
  activate: ["put an approval in force, and read back what each part holds", () => import("./commands/activate.ts")],
  waive: ["sign that a failed attempt does not count against later passes", () => import("./commands/waive.ts")],
  serve: ["run the controller as a service", () => import("./commands/serve.ts")],
  queue: ["give the service a commit, a release or a prepared candidate", () => import("./commands/queue.ts")],
  automation: ["deploy, check and dispatch the daily job in OpenHands Cloud", () => import("./commands/automation.ts")],
  publish: ["judge a controller's attempts, and post the results on GitHub", () => import("./commands/publish.ts")],
  readiness: [
    "say whether the check may become required, and print the branch rule",
    () => import("./commands/readiness.ts"),
  ],
};

const EXAMPLES: Record<string, string[]> = {
  "": ["run --quick", "run --release 1.58.2", "report evidence/RUN_ID --out report.html", "init my-contract"],
  run: ["run --fault legacy-drops-event", "run --release latest --only 'WS-*'", "run --git . --commit HEAD"],
  judge: ["judge evidence/RUN_ID --trust evidence/RUN_ID/owner.pub.pem", "judge shard-1 shard-2 --trust owner.pub.pem"],
  build: ["build --release 1.58.2", "build --git . --commit HEAD --json"],
  report: ["report evidence/RUN_ID --out report.html", "report evidence/RUN_ID --out junit.xml"],
  diff: ["diff evidence/ONE_RUN evidence/ANOTHER"],
  bisect: ["bisect WS-REPLAY-001/live-order --from 1.54.0 --to 1.58.2"],
  explore: ["explore --fault restart-runs-pending --until-finding", "explore --release 1.58.2 --minutes 20"],
  init: ["init my-contract", "init flows --example node-red"],
  qualify: ["qualify --contract my-contract"],
  approve: ["approve --key keys/owner.pem --require WS-REPLAY-001/live-order"],
};

function examples(name: string): string {
  return EXAMPLES[name] ? ["\nExamples:", ...EXAMPLES[name].map((line) => `  assay ${line}`)].join("\n") : "";
}

const about: { version: string; description: string } = JSON.parse(readFileSync(built("../package.json"), "utf8"));

/** Gives the exit status. A command sets its own in `process.exitCode`. */
export async function main(argv: readonly string[], interrupt: AbortSignal): Promise<number> {
  const program = new Command("assay").description(about.description).version(about.version).exitOverride();
  program.addHelpText("after", examples(""));
  program.addHelpText("afterAll", "\nExit status: 0 pass, 1 fail, 2 blocked, 64 wrong usage.");
  const asked = argv[2] === "help" ? argv[3] : argv[2];
  try {
    for (const [name, [summary, load]] of Object.entries(COMMANDS)) {
      const command = program.command(name).description(summary).addHelpText("after", examples(name));
      if (name === asked) (await load()).define(command, interrupt);
      else command.action(() => program.error(`error: put the command first, as in: assay ${name} …`));
    }
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
    // Only now, so that `--help` loads little.
    return (await import("./output.ts")).showError(error, argv.includes("--json"));
  }
  return Number(process.exitCode ?? 0);
}
