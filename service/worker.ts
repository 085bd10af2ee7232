/**
 * Each build and each run of the service has a process of its own, so that no caller can stall a gateway.
 * If the service dies, this process still ends its run and seals the evidence.
 */
import type { KeyObject } from "node:crypto";
import { gzipSync } from "node:zlib";
import { RunFolder } from "../controller/state/run-folder.ts";
import { Blocked, type Cause, causeOf, messageOf } from "../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../evidence-schema/candidate.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { openOwners } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import { LOOPBACK } from "../platform/address.ts";
import { refuseDebugger } from "../platform/child.ts";
import { replaceFile } from "../platform/files.ts";
import { home } from "../platform/places.ts";
import { renderHtml } from "../reports/html.ts";
import type { Judged } from "../tools/judge/judged.ts";
import { subjectOf } from "../tools/report/subject.ts";
import { approvedTerms } from "../tools/run/approval.ts";
import { prebuildFor } from "../tools/run/prebuild.ts";
import type { RunRequest } from "../tools/run/request.ts";
import { run } from "../tools/run/run.ts";

export interface Task {
  readonly work: "build" | "run here" | "run for a claim";
  readonly id: string;
  readonly candidate: CandidateSpec;
  readonly only: readonly string[];
  readonly daily: boolean;
  readonly forPull: number | undefined;
  /** The most servers that the run has at once. */
  readonly jobs: number;
  /** The approval's envelope. */
  readonly approval: string;
  /** The trusted owners' public keys, in PEM. */
  readonly owners: readonly string[];
  /** The folder of the roles' keys. */
  readonly keys: string;
}

export type WorkerMessage = { say: string } | { ticket: Ticket } | { blockers: Cause[] };

const interrupt = new AbortController();

/** Resolves when the message is sent, or cannot be sent since the service has died. */
function tellService(message: WorkerMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

function say(text: string): void {
  void tellService({ say: text });
}

/** The HTML report needs no token. It is made once, here, so that a request for it costs the service no work. */
async function keepReport(id: string, judged: Judged, owner: KeyObject): Promise<void> {
  if (!judged.verdict.seal) return;
  const page = gzipSync(await renderHtml(await subjectOf(judged, [owner])));
  replaceFile(new RunFolder(home(), id).report(judged.verdict.seal), page);
}

/** Gives why the task was blocked, if it was. */
async function perform({ work, id, candidate, only, daily, forPull, jobs, keys, ...task }: Task): Promise<Cause[]> {
  const [approval, owner] = await openOwners("approval", task.approval, task.owners.map(parsePublicKey));
  const terms = await approvedTerms({ kind: "owner", approval, owner, keys });
  const request: RunRequest = {
    ...terms,
    id,
    candidate,
    only,
    daily,
    forPull,
    jobs,
    sandboxed: true,
    out: null,
    say,
    interrupt: interrupt.signal,
  };
  if (work === "build") {
    const outcome = await prebuildFor(request);
    return "refusals" in outcome ? outcome.refusals : [];
  }
  const remote = { gateway: { listen: LOOPBACK }, issue: (ticket: Ticket) => tellService({ ticket }) };
  const { verdict, evidence } = await run({ ...request, remote: work === "run here" ? undefined : remote });
  await keepReport(id, { verdict, evidence }, owner).catch((error: unknown) => say(`No report: ${messageOf(error)}`));
  return verdict.blockers;
}

// Only the last line, which follows the final message, ends this process with 0.
process.exitCode = 1;
refuseDebugger();
process.on("disconnect", () => interrupt.abort("the end of the service"));
process.on("uncaughtException", (error) => interrupt.abort(error));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort(signal));

// The first message is the task. Any later one is a cause for which to stop, and can come in the same instant.
const task = await new Promise<Task>((resolve) => {
  process.once("message", (first: Task) => {
    process.on("message", ({ code, reason }: Cause) => interrupt.abort(new Blocked(code, reason)));
    resolve(first);
  });
});
const blockers = await perform(task).catch((error: unknown) => [causeOf(error)]);
await tellService({ blockers });
process.exit(0);
