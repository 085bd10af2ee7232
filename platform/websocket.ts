/** How the roles reach each other. */
import { createServer } from "node:http";

import { createInterface } from "node:readline";
import { WebSocket, WebSocketServer } from "ws";
import type * as z from "zod";
import { messageOf } from "../evidence-schema/blocked.ts";
import { bears } from "../evidence-schema/digest.ts";
import { newAccessKey } from "../evidence-schema/keys.ts";
import { type HostPort, LOOPBACK, listen } from "./address.ts";

/** The largest message between roles: the largest body or frame, with every byte escaped twice. */
const MAX_MESSAGE_BYTES = 500 * 2 ** 20;

export interface Door {
  readonly url: string;
  readonly key: string;
  readonly guest: Promise<WebSocket>;
  close(): void;
}

/** A WebSocket endpoint with a new key, which opens it once. */
export async function openDoor(address: HostPort = LOOPBACK): Promise<Door> {
  const key = newAccessKey();
  let used = false;
  const server = createServer((_request, response) => response.writeHead(401).end());
  const url = `http://${await listen(server, address)}`;
  const sockets = new WebSocketServer({
    server,
    maxPayload: MAX_MESSAGE_BYTES,
    verifyClient: ({ req }, admit) => admit(!used && bears(req.headers.authorization, key), 401),
  });
  const guest = new Promise<WebSocket>((resolve) => {
    sockets.once("connection", (socket) => {
      used = true;
      // An error is followed by `close`, which is what the roles act on.
      resolve(socket.on("error", () => socket.terminate()));
    });
  });
  const close = (): void => {
    for (const socket of sockets.clients) socket.terminate();
    server.close().closeAllConnections();
  };
  return { url, key, guest, close };
}

/** The other side of a door. The socket is still connecting. */
export function knock(url: string, key: string): WebSocket {
  const headers = { authorization: `Bearer ${key}` };
  return new WebSocket(url, { headers, handshakeTimeout: 10_000, maxPayload: MAX_MESSAGE_BYTES });
}

/** All of a stream, or undefined as soon as it passes the limit. */
export async function readUpTo(stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Sends a line of JSON from a role's own process. */
export function tellParent(message: unknown): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, resolve));
}

/** Node answers SIGUSR1 by opening its debugger, through which a bundle's code in another process could read a key. */
export function refuseDebugger(): void {
  process.on("SIGUSR1", () => {});
}

/**
 * The body of a role's own process. Its settings come on standard input, where no other process can read them.
 * It ends when that closes, so it cannot outlive its parent.
 */
export async function serveParent<T>(
  settings: z.ZodType<T>,
  work: (settings: T, nextMessage: () => Promise<unknown>) => Promise<void>,
): Promise<never> {
  refuseDebugger();
  const input = createInterface({ input: process.stdin }).on("close", () => process.exit(1));
  const lines = input[Symbol.asyncIterator]();
  const nextMessage = async (): Promise<unknown> => JSON.parse((await lines.next()).value);
  try {
    await work(settings.parse(await nextMessage()), nextMessage);
    process.exit(0);
  } catch (error) {
    console.error(messageOf(error));
    process.exit(1);
  }
}
