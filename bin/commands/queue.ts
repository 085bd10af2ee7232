import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readTrust } from "../../platform/inputs.ts";
import { count } from "../../reports/text.ts";
import type { Job, Order } from "../../service/api/formats.ts";
import { waitForEnd } from "../../tools/jobs/jobs.ts";
import { readTicket } from "../../tools/verify/ticket-file.ts";
import { SERVICE_FLAGS, type ServiceFlags, serviceOf } from "../flags/connection.ts";
import { ONLY_FLAG } from "../flags/contract.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { gitRef, path, paths, positive, releaseName } from "../flags/values.ts";
import { print, printJson } from "../output.ts";
import { showJob } from "../show/job.ts";

const ADD_FLAGS = withFlags(new Command(), ONLY_FLAG)
  .option("--commit <SHA>", "a commit, branch or tag of the service's repository", gitRef)
  .option("--pull <NUMBER>", "a pull request at its present head, whoever wrote it", positive)
  .option("--release <VERSION>", "a published release, or latest", releaseName)
  .option("--ticket <FILE>", "a server from `assay prepare`, for the Cloud job to test", path)
  .option("--here", "have the service play the scenarios, so that the Cloud job is not needed")
  .option("--wait", "wait for the run, and judge its evidence here")
  .option("--out <DIR>", "the evidence folder, for --wait (default: evidence/RUN_ID)", path);
type Options = FlagsOf<typeof ADD_FLAGS> & ServiceFlags & { json?: boolean; trust?: string[] };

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
  const controller = await serviceOf(options);
  const owners = await readTrust(trust);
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

async function list(flags: ServiceFlags & { json?: boolean }): Promise<void> {
  const { jobs, follows, ahead } = await (await serviceOf(flags)).state();
  if (flags.json) return printJson({ jobs, follows, ahead });
  const built = ahead?.blockers[0]?.reason ?? (ahead ? `${ahead.commit} is built.` : "Nothing is built yet.");
  print(...jobs.flatMap(lines), `${count(jobs.length, "job")}. The service follows ${follows}: ${built}`);
}

export function define(command: Command): void {
  const queue = withFlags(command, SERVICE_FLAGS)
    .configureHelp({ showGlobalOptions: true })
    .option("--trust <OWNER_KEY>", "the owner's public key, for --wait (repeatable)", paths)
    .option("--json", "print one JSON object");
  withFlags(queue.command("add", { isDefault: true }), ADD_FLAGS)
    .description("ask for a run; without flags, the day's run. A run with --only is never posted")
    .action((flags) => add({ ...queue.opts(), ...flags }));
  queue
    .command("list")
    .description("list the open jobs, and the latest that have ended")
    .action(() => list(queue.opts()));
  queue
    .command("cancel")
    .description("remove a job, or end its run as blocked")
    .argument("<JOB>")
    .action(async (job) => {
      await (await serviceOf(queue.opts())).cancel(job);
      print(`Cancelled ${job}.`);
    });
}
