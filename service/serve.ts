/** Starts the service. Claims, operators and each run's gateway share its one address. */
import type { KeyObject } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { addressOf, type HostPort, listen } from "../platform/address.ts";
import { ApprovalStore } from "../platform/approval-store.ts";
import { approvedBundle, storeBundle } from "../platform/bundle-store.ts";
import { readToken, tokenFile } from "../platform/inputs.ts";
import { home } from "../platform/places.ts";
import { checkRoleKeys } from "../tools/roles/keys.ts";
import { checkRepository } from "../tools/run/preflight.ts";
import { LocalRecords } from "../tools/runs/local-records.ts";
import { GATEWAY_HEADER, TOKEN_KINDS } from "./api/formats.ts";
import { Gate, type GateRequest } from "./gate.ts";
import { answer, type Tokens } from "./routes.ts";
import { Service, type Settings } from "./service.ts";
import type { Lane } from "./workers.ts";

export interface ServeRequest extends Pick<Settings, "location" | "follow" | "here" | "pollSeconds" | "keys" | "say"> {
  readonly owners: readonly KeyObject[];
  readonly approval: Signed<Approval>;
  readonly bundle: Buffer | undefined;
  readonly listen: HostPort;
  readonly publicUrl: string | undefined;
  readonly gate: GateRequest | undefined;
}

/** Only the ticket's key gets as far as the run's own process, and only once. */
function passOn(lane: Lane, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const ticket = lane.offer?.ticket;
  socket.on("error", () => socket.destroy());
  if (!ticket || !hasBearerKey(request.headers.authorization, ticket.key)) {
    socket.end(`HTTP/1.1 401 Unauthorized\r\n${GATEWAY_HEADER}: shut\r\ncontent-length: 0\r\n\r\n`, () =>
      socket.destroy(),
    );
    return;
  }
  lane.offer = undefined;
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const gateway = connect({ ...addressOf(new URL(ticket.gateway)), noDelay: true });
  gateway.write(Buffer.concat([Buffer.from(`GET / HTTP/1.1\r\n${headers.join("")}\r\n`, "latin1"), head]));
  // A handshake that the gateway refuses would otherwise leave its run waiting for a verifier that cannot come.
  gateway.once("data", (chunk) => {
    if (!String(chunk).startsWith("HTTP/1.1 101"))
      lane.stop({ code: "verifier-lost", reason: "Its handshake failed." });
  });
  pipeline(socket, gateway, socket, () => {});
}

async function readTokens(folder: string): Promise<Tokens> {
  const [claim = "", publisher = "", operator = ""] = await Promise.all(
    TOKEN_KINDS.map((kind) => readToken(tokenFile(folder, kind))),
  );
  if (new Set([claim, publisher, operator]).size < 3) throw new UsageError("Each kind needs a token of its own.");
  return { claim, publisher, operator };
}

/** Until `stop`. Whatever is wrong with the settings is refused before any caller is answered. */
export async function serve(request: ServeRequest, stop: AbortSignal): Promise<void> {
  const { keys, owners, location, say } = request;
  const tokens = await readTokens(keys);
  // A caller that comes too early is turned away, or it would wait for an answer that nothing gives.
  const tooEarly = (socket: Duplex): unknown => socket.destroy();
  const server = createServer().on("connection", tooEarly);
  // First, so that a second service with the same settings changes nothing.
  const address = await listen(server, request.listen).catch((error: unknown) => {
    throw new UsageError(`The service cannot listen: ${messageOf(error)}`);
  });
  try {
    const records = new LocalRecords(home());
    await checkRepository(location, request.approval.predicate.repository);
    const { current } = await ApprovalStore.open(records.approvalFile, request.approval, owners, { readOnly: true });
    await checkRoleKeys(keys, current.predicate);
    const given = current.digest === request.approval.digest ? request.bundle : undefined;
    storeBundle(approvedBundle(current.predicate.bundle, given));
    const approval = await ApprovalStore.open(records.approvalFile, current, owners, { readOnly: false });

    const publicUrl = request.publicUrl ?? `http://${address}`;
    const settings = { ...request, publicUrl, records, approval };
    const service = new Service(settings, request.gate && (await Gate.open(settings, request.gate)));
    server.off("connection", tooEarly);
    server.on("request", (incoming, response) => void answer(service, tokens, incoming, response));
    server.on("upgrade", (incoming, socket, head) => passOn(service.lane, incoming, socket, head));
    say(`Serving at ${publicUrl}, under approval ${current.predicate.version}, following ${request.follow}`);
    await service.work(stop);
  } finally {
    server.close().closeAllConnections();
  }
}
