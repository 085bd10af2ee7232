/** The commands as `assay --help` lists them: by who uses them, with the everyday ones first. */
import type { Command } from "@commander-js/extra-typings";

export interface Entry {
  readonly summary: string;
  readonly examples?: readonly string[];
  /** Only the command that is asked for is loaded. So `approve` never has the code that runs a bundle in its process. */
  load(): Promise<{ define(command: Command, interrupt: AbortSignal): void }>;
}

export const ABOUT = `Tests a server from outside against a contract: a set of scenarios, each with rules that must hold.
The result is pass, fail (the server's doing) or blocked (the set-up's doing), with signed evidence.`;

export const FIRST_EXAMPLES = ["run --quick", "run --release 1.58.2", "report evidence/RUN_ID", "init my-contract"];

export const GROUPS: Readonly<Record<string, Readonly<Record<string, Entry>>>> = {
  "Every day:": {
    run: {
      summary: "test a server, and say pass, fail or blocked",
      examples: ["run --fault legacy-drops-event", "run --release latest --only WS", "run --git . --commit HEAD"],
      load: () => import("./commands/run.ts"),
    },
    report: {
      summary: "write a run's result as a web page, JUnit XML or Markdown, or one failure as a bug report or a script",
      examples: [
        "report evidence/RUN_ID --out report.html",
        "report evidence/RUN_ID --out junit.xml",
        "report evidence/RUN_ID --rule WS-REPLAY-001/live-order --out bug.md",
        "report evidence/RUN_ID --rule WS-REPLAY-001/live-order --out repro.py",
      ],
      load: () => import("./commands/report.ts"),
    },
    rules: {
      summary: "list what is tested",
      examples: ["rules --only WS", "rules --faults"],
      load: () => import("./commands/rules.ts"),
    },
    doctor: {
      summary: "check that this machine has what it needs, and give each fix",
      load: () => import("./commands/doctor.ts"),
    },
    runs: {
      summary: "list earlier runs, fetch their evidence, or free their disk space",
      load: () => import("./commands/runs.ts"),
    },
  },
  "To look into a result:": {
    diff: {
      summary: "show which results, or which behaviour, differ between two runs",
      examples: ["diff evidence/ONE_RUN evidence/ANOTHER", "diff evidence/ONE_RUN evidence/ANOTHER --behaviour"],
      load: () => import("./commands/diff.ts"),
    },
    bisect: {
      summary: "find the release or commit at which a rule's result changed",
      examples: ["bisect WS-REPLAY-001/live-order --from 1.54.0 --to 1.58.2"],
      load: () => import("./commands/bisect.ts"),
    },
    explore: {
      summary: "try random steps on a server, to find bugs that no scenario covers",
      examples: ["explore --fault restart-runs-pending --until-finding", "explore --release 1.58.2 --minutes 20"],
      load: () => import("./commands/explore.ts"),
    },
    judge: {
      summary: "check a run's signatures and work out its result again, offline",
      examples: [
        "judge evidence/RUN_ID --trust evidence/RUN_ID/owner.pub.pem",
        "judge shard-1 shard-2 --trust owner.pub.pem",
      ],
      load: () => import("./commands/judge.ts"),
    },
    export: {
      summary: "pack a run's evidence and signed result for cosign",
      load: () => import("./commands/export.ts"),
    },
  },
  "For a contract's author:": {
    init: {
      summary: "start a contract for a server of your own",
      examples: ["init my-contract", "init flows --example node-red"],
      load: () => import("./commands/init.ts"),
    },
    qualify: {
      summary: "prove that each rule passes a good server and fails a broken one",
      examples: ["qualify --contract my-contract", "qualify --contract my-contract --release 1.18.33"],
      load: () => import("./commands/qualify.ts"),
    },
    noise: {
      summary: "learn what differs by chance between runs of one server",
      examples: ["noise evidence/ONE_RUN evidence/ANOTHER --out my-contract/noise.json"],
      load: () => import("./commands/noise.ts"),
    },
    pack: { summary: "pack a contract into one file, called a bundle", load: () => import("./commands/pack.ts") },
  },
  "For the owner, who decides which rules count:": {
    keygen: { summary: "make signing keys and tokens", load: () => import("./commands/keygen.ts") },
    approve: {
      summary: "review a bundle and its settings, then sign an approval of them",
      examples: ["approve --key keys/owner.pem --require WS-REPLAY-001/live-order"],
      load: () => import("./commands/approve.ts"),
    },
    activate: { summary: "hand a new approval to the running service", load: () => import("./commands/activate.ts") },
    waive: {
      summary: "sign that a failed run was not the server's fault, or accept a gap in the log",
      load: () => import("./commands/waive.ts"),
    },
  },
  "For an operator, who runs assay unattended:": {
    setup: {
      summary: "write the keys, the first approval and the settings of a host or a workflow",
      examples: ["setup", "setup --shape actions --repository OWNER/NAME --only WS"],
      load: () => import("./commands/setup.ts"),
    },
    status: {
      summary: "show the last days, the pull requests, and what needs attention",
      examples: ["status --settings owner/settings.yaml"],
      load: () => import("./commands/status.ts"),
    },
    serve: {
      summary: "run the service that tests each day and each pull request",
      load: () => import("./commands/serve.ts"),
    },
    queue: {
      summary: "ask the service for a run, or list or cancel its jobs",
      load: () => import("./commands/queue.ts"),
    },
    publish: { summary: "post results on GitHub as checks", load: () => import("./commands/publish.ts") },
    readiness: {
      summary: "say whether the check is steady enough to be required for merging",
      load: () => import("./commands/readiness.ts"),
    },
    prune: {
      summary: "remove old builds, evidence and storage from this machine",
      examples: ["prune --keep-builds 3", "prune --keep-for 30d"],
      load: () => import("./commands/prune.ts"),
    },
    backup: { summary: "copy the log, the evidence and the keys", load: () => import("./commands/backup.ts") },
    restore: { summary: "bring back what a backup has, and mend the log", load: () => import("./commands/restore.ts") },
    workflow: {
      summary: "do one job of the GitHub Actions workflow",
      load: () => import("./commands/workflow.ts"),
    },
    automation: {
      summary: "set up and check the daily job in OpenHands Cloud",
      load: () => import("./commands/automation.ts"),
    },
  },
  "To share one run among machines:": {
    build: {
      summary: "build a server now, for runs that come later",
      examples: ["build --release 1.58.2", "build --git . --commit HEAD --json"],
      load: () => import("./commands/build.ts"),
    },
    prepare: {
      summary: "start a server here, for another machine to test",
      load: () => import("./commands/prepare.ts"),
    },
    verify: { summary: "test the server that `prepare` started elsewhere", load: () => import("./commands/verify.ts") },
    join: { summary: "log the parts from `run --shard` as one run", load: () => import("./commands/join.ts") },
  },
};
