/**
 * A build's only way out: an HTTP proxy that leads to the package registries and nowhere else.
 * If this machine has a proxy of its own, the way goes on through that one, whose password the build never sees.
 */
import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { addressOf, authorityOf } from "../../platform/address.ts";
import { askProxy, httpProxyFor, openTunnel } from "../../platform/proxy.ts";
import { join, MAX_CONNECTIONS } from "./forward.ts";

export interface ProxyListener {
  /** `target` is `host:port`. */
  onRefused(target: string): void;
  /** A registry that the build may use could not be reached. */
  onFailed(reason: string): void;
}

/** The host is the registry's own, whatever else the build has written into the URL or the headers. */
function sendOn({ method, headers: given }: IncomingMessage, registry: URL, asked: URL): ClientRequest {
  const path = asked.pathname + asked.search;
  const headers = { ...given, host: registry.host };
  const proxy = httpProxyFor(registry);
  if (proxy) return askProxy(proxy, { method, path: registry.origin + path, headers });
  return httpRequest({ ...addressOf(registry), method, path, headers });
}

async function connectTo(registry: URL): Promise<Duplex> {
  const proxy = httpProxyFor(registry);
  if (proxy) return openTunnel(proxy, addressOf(registry));
  const socket = connect(addressOf(registry));
  await once(socket, "connect");
  return socket;
}

export async function serveIndex(path: string, allowed: readonly URL[], listener: ProxyListener): Promise<Server> {
  const registries = new Map(allowed.map((url) => [authorityOf(addressOf(url)), url]));
  const admit = (authority: string): URL | undefined => {
    const registry = registries.get(authority);
    if (!registry) listener.onRefused(authority);
    return registry;
  };

  async function passRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const asked = URL.canParse(request.url ?? "") ? new URL(request.url ?? "") : undefined;
    const registry = asked ? admit(authorityOf(addressOf(asked))) : undefined;
    if (!asked || !registry) {
      response.writeHead(403).end();
      return;
    }
    const onward = sendOn(request, registry, asked).on("error", () => response.destroy());
    const [answer] = (await once(request.pipe(onward), "response")) as [IncomingMessage];
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => {});
  }

  async function passTunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const registry = admit(request.url ?? "");
    if (!registry) {
      client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      return;
    }
    const far = await connectTo(registry);
    if (client.destroyed) {
      far.destroy();
      return;
    }
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    client.unshift(head);
    join(client, far);
  }

  const server = createServer((request, response) => {
    passRequest(request, response).catch((error: unknown) => {
      listener.onFailed(messageOf(error));
      response.destroy();
    });
  });
  server.on("connect", (request, client, head: Buffer) => {
    client.on("error", () => {});
    passTunnel(request, client, head).catch((error: unknown) => {
      listener.onFailed(messageOf(error));
      client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), "listening");
  return server;
}
