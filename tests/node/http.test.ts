/** Outbound HTTP: proxies, redirects and limits. Every name resolves to this machine, so no request can leave it. */
import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline, Readable } from "node:stream";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { call, MAX_TRANSFER_BYTES, tryHandshake } from "../../dist/platform/http.js";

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
  vi.stubEnv("NO_PROXY", "inside.test");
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

test("a redirect is not followed", async () => {
  expect([(await call(at("127.0.0.1", "/moved"))).status, asked]).toEqual([307, ["/moved"]]);
});

test("a reply is bounded in size and in time", async () => {
  await expect(call(at("127.0.0.1", "/endless"))).rejects.toThrow(`over ${MAX_TRANSFER_BYTES} bytes`);
  await expect(call(at("127.0.0.1", "/silent"), { seconds: 0.1 })).rejects.toThrow("timeout");
});
