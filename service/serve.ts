/** Starts the service. Its routes and each run's gateway share one address. */

import { createServer, type Server } from "node:http";
import type { Duplex } from "node:stream";
import { withLock } from "../controller/state/lock.ts";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { type HostPort, listen } from "../platform/address.ts";
import { ApprovalStore } from "../platform/approval-store.ts";
import { approvedBundle, storeBundle } from "../platform/bundle-store.ts";
import { home } from "../platform/places.ts";
import { checkRoleKeys } from "../tools/roles/keys.ts";
import { checkRepository } from "../tools/run/preflight.ts";
import { LocalRecords } from "../tools/runs/local-records.ts";
import { TOKEN_KINDS } from "./api/formats.ts";
import { Gate, type GateRequest } from "./gate.ts";
import { passToGateway } from "./pass-through.ts";
import { requestListener } from "./routes.ts";
import { Scheduler } from "./scheduler.ts";
import { Service } from "./service.ts";
import type { Settings } from "./settings.ts";
import { Strangers } from "./strangers.ts";
import { hasToken, readTokens, type Tokens } from "./tokens.ts";

/** Two services that start at once may both step back at first. */
const LOCK_WAIT_SECONDS = 2;

export interface ServeRequest extends Omit<Settings, "approval" | "publicUrl" | "records"> {
  readonly approval: Signed<Approval>;
  /** The bundle of `approval`, if the store may not have it. */
  readonly bundle: Buffer | undefined;
  readonly listen: HostPort;
  readonly publicUrl: string | undefined;
  readonly gate: GateRequest | undefined;
}

/** The approval is stored only after the keys and the bundle have been found to fit it. */
async function openApprovalStore(request: ServeRequest, path: string): Promise<ApprovalStore> {
  const { approval: given, owners } = request;
  await checkRepository(request.location, given.predicate.repository);
  const { current } = await ApprovalStore.open(path, given, owners, { readOnly: true });
  await checkRoleKeys(request.keys, current.predicate);
  const bundle = current.digest === given.digest ? request.bundle : undefined;
  storeBundle(approvedBundle(current.predicate.bundle, bundle));
  return ApprovalStore.open(path, current, owners, { readOnly: false });
}

async function openService(request: ServeRequest, publicUrl: string): Promise<Service> {
  const records = new LocalRecords(home());
  const approval = await openApprovalStore(request, records.approvalFile);
  // The first reading of a long log makes its index, which would keep the first callers waiting for too long.
  await records.log.read();
  const settings: Settings = { ...request, publicUrl, records, approval };
  const gate = request.gate ? await Gate.open(settings, request.gate) : undefined;
  return new Service(settings, gate);
}

function turnAway(socket: Duplex): void {
  socket.destroy();
}

function answerCallers(server: Server, service: Service, tokens: Tokens): void {
  const strangers = new Strangers();
  server.off("connection", turnAway);
  server.on("connection", (socket) => strangers.add(socket));
  server.on("request", ({ headers, socket }) => {
    if (hasToken(headers.authorization, tokens, TOKEN_KINDS)) strangers.recognise(socket);
  });
  server.on("request", requestListener(service, tokens));
  server.on("upgrade", (incoming, socket, head) => {
    if (passToGateway(service.workers, incoming, socket, head)) strangers.recognise(socket);
  });
  // As when no file descriptor is left for a new connection. The service goes on.
  server.on("error", (error) => service.settings.say(`A caller could not be answered: ${messageOf(error)}`));
}

/** Serves until `stop`. Whatever is wrong with the settings is refused before any caller is answered. */
export async function serve(request: ServeRequest, stop: AbortSignal): Promise<void> {
  const tokens = await readTokens(request.keys);
  // A caller that comes before the routes exist would otherwise wait for ever.
  const server = createServer().on("connection", turnAway);
  // Listening comes before any write, so that a second service with the same settings changes nothing.
  const address = await listen(server, request.listen).catch((error: unknown) => {
    throw new UsageError(`The service cannot listen: ${messageOf(error)}`);
  });
  try {
    await withLock(home(), "service", LOCK_WAIT_SECONDS, async () => {
      const service = await openService(request, request.publicUrl ?? `http://${address}`);
      answerCallers(server, service, tokens);
      const { publicUrl, approval, follow, say } = service.settings;
      say(`Serving at ${publicUrl}, under approval ${approval.current.predicate.version}, following ${follow}`);
      await new Scheduler(service).runUntil(stop);
    });
  } finally {
    server.close().closeAllConnections();
  }
}
