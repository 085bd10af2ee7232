/**
 * Each build and each run of the service has a process of its own, so that no caller can stall a gateway.
 * If the service dies, this process still ends its run and seals the evidence.
 */
import { once } from "node:events";
import { buildAhead } from "../../controller/ahead.ts";
import type { CandidateSpec } from "../../controller/plan.ts";
import { LOOPBACK } from "../../evidence-schema/address.ts";
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { openOwners } from "../../evidence-schema/statements.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { underApproval } from "../authority.ts";
import { home } from "../places.ts";
import { preflight } from "../preflight.ts";
import { planOf, type RunRequest, run } from "../run.ts";

export interface Task {
  readonly work: "build" | "run here" | "run for a claim";
  readonly id: string;
  readonly candidate: CandidateSpec;
  readonly only: readonly string[];
  readonly daily: boolean;
  readonly approval: string;
  readonly owners: readonly string[];
  readonly keys: string;
}

export type Report = { say: string } | { ticket: Ticket } | { blockers: Cause[] };

const interrupt = new AbortController();
const report = (message: Report): Promise<unknown> => new Promise((resolve) => process.send?.(message, resolve));

async function perform({ work, id, candidate, only, daily, keys, ...task }: Task): Promise<Cause[]> {
  const [approval, owner] = await openOwners("approval", task.approval, task.owners.map(parsePublicKey));
  const terms = { approval, owner, keys, only, sandboxed: true, bundle: undefined, configuration: undefined };
  const authority = await underApproval(terms);
  const say = (text: string): void => void report({ say: text });
  const what = { id, authority, candidate, daily, sandboxed: true };
  const request: RunRequest = { ...what, out: null, secret: [keys], say, interrupt: interrupt.signal };
  if (work === "build") {
    const refusals = await preflight(authority, candidate, true, home());
    return refusals.length > 0 ? refusals : buildAhead(planOf(request, id, undefined), say, interrupt.signal);
  }
  const remote = { gateway: { listen: LOOPBACK }, issue: async (ticket: Ticket) => void (await report({ ticket })) };
  return (await run({ ...request, remote: work === "run here" ? undefined : remote })).verdict.blockers;
}

process.on("disconnect", () => interrupt.abort("the end of the service"));
process.on("uncaughtException", (error) => interrupt.abort(error));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupt.abort(signal));

// The first message is the task. Any later one is a cause for which to stop.
const [task] = await once(process, "message");
process.on("message", ({ code, reason }: Cause) => interrupt.abort(new Blocked(code, reason)));
await report({ blockers: await perform(task).catch((error: unknown) => [causeOf(error)]) });
process.exit(0);
