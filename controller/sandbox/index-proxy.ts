/** A build's only way out: an HTTP proxy that leads to the package registries and nowhere else. */
import { once } from "node:events";
import { createServer, request as httpRequest, type Server } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { addressOf, authorityOf, type HostPort } from "../../platform/address.ts";
import { join, MAX_CONNECTIONS } from "./forward.ts";

export async function serveIndex(
  path: string,
  allowed: readonly URL[],
  onRefused: (target: string) => void,
): Promise<Server> {
  const allowedAddresses = new Map(allowed.map(addressOf).map((address) => [authorityOf(address), address]));
  const admit = (authority: string): HostPort | undefined => {
    const address = allowedAddresses.get(authority);
    if (!address) onRefused(authority);
    return address;
  };

  const server = createServer((request, response) => {
    const url = URL.canParse(request.url ?? "") ? new URL(request.url ?? "") : undefined;
    const address = url ? admit(authorityOf(addressOf(url))) : undefined;
    if (!url || !address) {
      response.writeHead(403).end();
      return;
    }
    const headers = { ...request.headers, host: url.host };
    const onward = httpRequest(
      { ...address, method: request.method, path: url.pathname + url.search, headers },
      (answer) => pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => {}),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", (request, client, head: Buffer) => {
    const address = admit(request.url ?? "");
    if (!address) {
      client.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
      return;
    }
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    client.unshift(head);
    join(client, connect(address));
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), "listening");
  return server;
}
