/** Passes a verifier's WebSocket on to the gateway of its run, which listens in the worker's process. */
import type { IncomingMessage } from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import { addressOf } from "../platform/address.ts";
import { GATEWAY_HEADER } from "./api/formats.ts";
import type { Workers } from "./workers.ts";

const REFUSAL = `HTTP/1.1 401 Unauthorized\r\n${GATEWAY_HEADER}: shut\r\ncontent-length: 0\r\n\r\n`;

function handshakeOf({ headers }: IncomingMessage): Buffer {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`GET / HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
}

/**
 * Only a caller with the ticket's key reaches the worker, and only once. Gives whether this caller has that key.
 * `head` is what came after the handshake.
 */
export function passToGateway(workers: Workers, request: IncomingMessage, socket: Duplex, head: Buffer): boolean {
  socket.on("error", () => socket.destroy());
  const run = workers.waitingRuns.find(({ ticket }) => hasBearerKey(request.headers.authorization, ticket.key));
  if (!run) {
    socket.end(REFUSAL, () => socket.destroy());
    return false;
  }
  const { id, ticket } = run;
  workers.markTicketUsed(id);

  const gateway = connect({ ...addressOf(new URL(ticket.gateway)), noDelay: true });
  gateway.write(Buffer.concat([handshakeOf(request), head]));
  gateway.once("data", (chunk) => {
    const isAccepted = String(chunk).startsWith("HTTP/1.1 101");
    // The ticket is used up, so the run would otherwise wait for a verifier that cannot come.
    if (!isAccepted) workers.stop(id, { code: "verifier-lost", reason: "The verifier's handshake failed." });
  });
  // An error closes both sockets, and the gateway then ends the run.
  pipeline(socket, gateway, socket, () => {});
  return true;
}
