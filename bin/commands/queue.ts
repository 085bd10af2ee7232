import type { Command } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readTrust } from "../../platform/inputs.ts";
import { count } from "../../reports/text.ts";
import type { Job, Order } from "../../service/api/formats.ts";
import { waitForEnd } from "../../tools/jobs/jobs.ts";
import { readTicket } from "../../tools/verify/verify.ts";
import { type ControllerOptions, controllerOptions, serviceOf } from "../flags/connection.ts";
import { gitRef, nonEmpty, positive, releaseName, repeatable } from "../flags/values.ts";
import { type JobOptions, showJob } from "../job.ts";
import { print, printJson } from "../output.ts";

interface Options extends ControllerOptions, JobOptions {
  readonly commit?: string;
  readonly pull?: number;
  readonly release?: string;
  readonly ticket?: string;
  readonly only?: string[];
  readonly here?: boolean;
  readonly wait?: boolean;
  readonly trust?: string[];
}

async function candidateOf({ commit, pull, release, ticket }: Options): Promise<Order["candidate"]> {
  if ([commit, pull, release, ticket].filter(Boolean).length > 1) throw new UsageError("Name one candidate.");
  if (commit) return { kind: "commit", ref: commit };
  if (pull) return { kind: "pull", number: pull };
  if (release) return { kind: "release", version: release };
  return ticket ? { kind: "prepared", ticket: await readTicket(ticket) } : { kind: "followed" };
}

async function add(options: Options): Promise<void> {
  const { only = [], here, wait, trust = [], json } = options;
  if (wait && trust.length === 0) throw new UsageError("--wait judges the evidence, so it needs --trust.");
  const [controller, owners] = [await serviceOf(options), await readTrust(trust)];
  const job = await controller.queue({ candidate: await candidateOf(options), only, here });
  if (wait) await showJob(controller, job.id, owners, options, (say) => waitForEnd(controller, job.id, say));
  else if (json) printJson(job);
  else
    print(
      `Queued as ${job.id}. ${job.here ? "The service verifies it." : "`assay automation dispatch` has it verified."}`,
    );
}

function lines({ id, state, candidate, only, blockers, gate }: Job): string[] {
  const what = [
    ...(gate ? [`for pull request ${gate.pull}:`] : []),
    ...Object.values(candidate),
    ...only.map((pattern) => `only ${pattern}`),
  ].join(" ");
  return [`${id}  ${state.padEnd(8)}  ${what}`, ...blockers.map(({ code, reason }) => `    ${code}: ${reason}`)];
}

export function define(command: Command): void {
  controllerOptions(command, "operator")
    .configureHelp({ showGlobalOptions: true })
    .option("--json", "print one JSON object");
  command
    .command("add", { isDefault: true })
    .description("queue a candidate; without one, the day's run")
    .option("--commit <SHA>", "a commit, branch or tag of the service's repository", gitRef)
    .option("--pull <NUMBER>", "a pull request at its present head, whoever wrote it", positive)
    .option("--release <VERSION>", "a published release, or latest; it is never posted", releaseName)
    .option("--ticket <FILE>", "a candidate from `assay prepare`, for a verifier to claim", nonEmpty)
    .option("--only <PATTERN>", "only scenarios whose id matches; it is never posted (repeatable)", repeatable)
    .option("--here", "have the service run the verifier, so that no claim is needed")
    .option("--wait", "wait for it, and judge its evidence here")
    .option("--trust <OWNER_KEY>", "the owner's public key, for --wait (repeatable)", repeatable)
    .option("--out <DIR>", "the evidence folder, for --wait (default: evidence/RUN_ID)", nonEmpty)
    .action((_own, self: Command) => add(self.optsWithGlobals()));
  command
    .command("list")
    .description("list the open jobs, and the latest that have ended")
    .action(async () => {
      const status = await (await serviceOf(command.opts())).state();
      const { jobs, follows, ahead } = status;
      const built = ahead?.blockers[0]?.reason ?? (ahead ? `${ahead.commit} is built.` : "Nothing is built yet.");
      if (command.opts().json) printJson({ jobs, follows, ahead });
      else print(...jobs.flatMap(lines), `${count(jobs.length, "job")}. The service follows ${follows}: ${built}`);
    });
  command
    .command("cancel")
    .description("remove a job, or end its run as blocked")
    .argument("<JOB>")
    .action(async (job: string) => {
      await (await serviceOf(command.opts())).cancel(job);
      print(`Cancelled ${job}.`);
    });
}
