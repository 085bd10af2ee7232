import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";
import type { Duplex } from "node:stream";
import * as z from "zod";
import { HostPort } from "../../platform/address.ts";

export const Address = z.union([z.object({ path: z.string() }), HostPort]);
export type Address = z.infer<typeof Address>;

/** A candidate must not be able to use up the controller's file descriptors. */
export const MAX_CONNECTIONS = 512;

/** Copies both ways. What one side has sent is delivered before its end is. */
export function join(near: Duplex, far: Duplex): void {
  near.on("error", () => far.destroy()).pipe(far);
  far.on("error", () => near.destroy()).pipe(near);
}

/** Passes each connection to `from` on to `to`. It is the only way into or out of a sandbox. */
export async function forward(from: Address, to: Address): Promise<Server> {
  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (near) => join(near, connect({ ...to, ...options })));
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(from), "listening");
  return server;
}
