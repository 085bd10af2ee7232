/** Finds a port for a server that runs with no sandbox. */
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { listen } from "../../platform/address.ts";

/** These ports are below those that the kernel gives to connections, so no connection takes one while a server starts. */
const FIRST_PORT = 20_000;
const PORTS = 12_768;
const MAX_TRIES = 20;

/** It only moves on, since a server binds its port seconds after it got it, and another lane must not get the same. */
let offset = randomInt(PORTS);

export async function freePort(): Promise<number> {
  for (let tries = 1; ; tries += 1) {
    offset = (offset + randomInt(1, 100)) % PORTS;
    const port = FIRST_PORT + offset;
    const server = createServer();
    try {
      await listen(server, { host: "127.0.0.1", port });
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (tries === MAX_TRIES) throw error;
    }
  }
}
