/** Outbound HTTP: proxies, redirects and limits. Every name resolves to this machine, so no request can leave it. */
import dns from "node:dns";
import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { serveIndex } from "../../dist/controller/sandbox/index-proxy.js";
import { call, MAX_TRANSFER_BYTES, tryHandshake } from "../../dist/platform/http.js";
import { proxyFor } from "../../dist/platform/proxy.js";
import { connectWithKey } from "../../dist/platform/websocket.js";
import { folder } from "../support/cli.ts";

const [asked, tunnels] = [[], []];

function* zeros() {
  const piece = Buffer.alloc(2 ** 22);
  for (;;) yield piece;
}

const server = createServer((request, response) => {
  asked.push(request.url);
  if (request.url === "/moved") response.writeHead(307, { location: "/elsewhere" }).end();
  else if (request.url === "/endless") pipeline(Readable.from(zeros()), response, () => {});
  else if (request.url !== "/silent") request.pipe(response);
}).on("upgrade", (request, socket) => {
  socket.end(`HTTP/1.1 401 Unauthorized\r\nasked-for: ${request.headers.upgrade}\r\ncontent-length: 0\r\n\r\n`);
});

/** It leads every tunnel to `server`, but refuses those that are meant for TLS. */
function proxy(name) {
  return createServer().on("connect", (request, socket) => {
    tunnels.push(`${name} ${request.url}`);
    if (request.url.endsWith(":443")) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    return pipeline(socket, connect(server.address().port, "127.0.0.1"), socket, () => {});
  });
}
const proxies = { HTTP_PROXY: proxy("HTTP_PROXY"), HTTPS_PROXY: proxy("HTTPS_PROXY") };
const at = (host, path = "/") => `http://${host}:${server.address().port}${path}`;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  for (const [name, each] of Object.entries(proxies)) {
    await once(each.listen(0, "127.0.0.1"), "listening");
    vi.stubEnv(name, `http://127.0.0.1:${each.address().port}`);
  }
  vi.spyOn(dns, "lookup").mockImplementation((_name, { all }, done) =>
    all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4),
  );
  for (const name of ["http_proxy", "https_proxy", "no_proxy"]) vi.stubEnv(name, undefined);
  vi.stubEnv("NO_PROXY", "inside.test, .Below.test,one.test:81,192.0.2.0/25");
});
beforeEach(() => {
  asked.length = 0;
  tunnels.length = 0;
});
afterAll(() => {
  for (const each of [server, ...Object.values(proxies)]) each.close().closeAllConnections();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test("a request goes through the proxy of its scheme", async () => {
  const reply = await call(at("outside.test"), { method: "POST", body: { a: 1 } });
  expect([reply.status, String(reply.body)]).toEqual([200, '{"a":1}']);
  await expect(call("https://outside.test/")).rejects.toThrow("403");
  expect(tunnels).toEqual([`HTTP_PROXY outside.test:${server.address().port}`, "HTTPS_PROXY outside.test:443"]);
});

test.each(["inside.test", "127.0.0.1", "localhost"])("a request to %s goes through no proxy", async (host) => {
  expect((await call(at(host), { headers: { authorization: "Bearer token" } })).status).toBe(200);
  expect([asked, tunnels]).toEqual([["/"], []]);
});

test("every host to which a token may go in plain HTTP is reached without a proxy", async () => {
  const { agentFor } = await import("../../dist/platform/http-agents.js");
  const direct = agentFor(new URL("http://127.0.0.1"));
  const isDirect = (host) => agentFor(new URL(`http://${host}`)) === direct;
  expect(["127.8.9.10", "[::1]", "[::ffff:127.0.0.1]", "LOCALHOST"].filter((host) => !isDirect(host))).toEqual([]);
  expect(["127.0.0.1.test", "localhost.test"].filter(isDirect)).toEqual([]);
});

test.each([
  ["127.0.0.1", 0],
  ["gateway.test", 1],
])("a WebSocket's handshake reaches %s through %s proxies", async (host, count) => {
  expect(await tryHandshake(at(host), 5)).toMatchObject({ status: 401, headers: { "asked-for": "websocket" } });
  expect(tunnels).toHaveLength(count);
});

test.each([
  ["127.0.0.1", 0],
  ["inside.test", 0],
  ["gateway.test", 1],
])("the verifier's WebSocket reaches %s through %s proxies", async (host, count) => {
  await expect(once(connectWithKey(at(host), "key"), "open")).rejects.toThrow(/response: 401$/);
  expect(tunnels).toHaveLength(count);
});

test("a proxy that refuses the verifier's WebSocket is named", async () => {
  const opened = once(connectWithKey("https://gateway.test/", "key"), "open");
  await expect(opened).rejects.toThrow(/the proxy 127.0.0.1:\d+ does not lead to gateway.test:443: it answers 403/);
  expect(tunnels).toEqual(["HTTPS_PROXY gateway.test:443"]);
});

test("a build's tunnel goes on through the proxy, and still only to a registry", async () => {
  const [socketPath, heard] = [join(folder(), "out"), []];
  const registries = [at("registry.test"), at("inside.test"), "https://registry.test"].map((url) => new URL(url));
  const note = (text) => heard.push(text);
  const wayOut = await serveIndex(socketPath, registries, { onRefused: note, onFailed: note });
  onTestFinished(() => wayOut.close());
  const ask = async (path) => {
    const [{ statusCode }, socket] = await once(httpRequest({ socketPath, method: "CONNECT", path }).end(), "connect");
    if (statusCode === 200)
      await once(
        socket
          .on("error", () => {})
          .end("GET /file HTTP/1.0\r\n\r\n")
          .resume(),
        "close",
      );
    socket.destroy();
    return statusCode;
  };
  const [proxied, exempt] = registries.map(({ host }) => host);
  const statuses = [await ask(proxied), await ask(exempt), await ask("registry.test:443"), await ask("other.test:443")];
  expect([statuses, asked]).toEqual([
    [200, 200, 502, 403],
    ["/file", "/file"],
  ]);
  expect(tunnels).toEqual([`HTTP_PROXY ${proxied}`, "HTTPS_PROXY registry.test:443"]);
  expect(heard).toEqual([expect.stringContaining("it answers 403"), "other.test:443"]);
});

test("NO_PROXY takes domains, ports and ranges", () => {
  const isDirect = (host) => proxyFor(new URL(`http://${host}`)) === undefined;
  const exempt = ["a.inside.test", "below.test", "a.below.test", "one.test:81", "192.0.2.127"];
  expect([...exempt, "notinside.test", "one.test:82", "192.0.2.128"].filter(isDirect)).toEqual(exempt);
});

test("a redirect is not followed", async () => {
  expect([(await call(at("127.0.0.1", "/moved"))).status, asked]).toEqual([307, ["/moved"]]);
});

test("a reply is bounded in size and in time", async () => {
  await expect(call(at("127.0.0.1", "/endless"))).rejects.toThrow(`over ${MAX_TRANSFER_BYTES} bytes`);
  await expect(call(at("127.0.0.1", "/silent"), { seconds: 0.1 })).rejects.toThrow("timeout");
});
