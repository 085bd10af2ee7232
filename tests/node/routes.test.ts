/** The service's HTTP layer, in front of a service that runs nothing. */
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Calendar } from "../../dist/service/api/calendar.js";
import { requestListener } from "../../dist/service/routes.js";
import { Service } from "../../dist/service/service.js";
import { LocalRecords } from "../../dist/tools/runs/local-records.js";
import { folder, write } from "../support/cli.ts";

const TOKENS = { claim: "c".repeat(40), publisher: "p".repeat(40), operator: "o".repeat(40), viewer: "v".repeat(40) };
const DIGEST = "d".repeat(64);
const SECRET = "s".repeat(32);
const home = folder();
const terms = { version: 1, repository: "a/<b>", notBefore: "2020-01-01", notAfter: "2999-01-01", rules: {} };
const approval = { current: { digest: "a".repeat(64), predicate: terms } };
const settings = {
  records: new LocalRecords(home),
  approval,
  owners: [],
  follow: "main",
  here: false,
  calendar: new Calendar(),
  workers: 1,
  say: () => {},
};
const server = createServer(requestListener(new Service(settings, undefined), TOKENS));

beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => server.close().closeAllConnections());

/** Sends the path exactly as it is written. `send` may leave the request open. */
async function ask(route, kind, { headers, send = (outgoing) => outgoing.end() } = {}) {
  const [method, path] = route.split(" ");
  const authorization = kind ? { authorization: `Bearer ${TOKENS[kind]}` } : {};
  const { port } = server.address();
  const outgoing = request({ host: "127.0.0.1", port, method, path, headers: { ...authorization, ...headers } });
  send(outgoing.on("error", () => {}));
  const [response] = await once(outgoing, "response");
  const body = Buffer.concat(await response.toArray());
  outgoing.destroy();
  return { status: response.statusCode, headers: response.headers, body, text: String(body) };
}

test.each([
  [`PUT /v1/claims/${SECRET}`, ["claim"]],
  [`PUT /v1/claims/${SECRET}/evidence`, ["claim"]],
  ["GET /v1/status", ["publisher", "operator"]],
  ["GET /v1/log", ["publisher", "operator"]],
  ["GET /v1/runs/run-1/evidence", ["publisher", "operator"]],
  [`GET /v1/bundles/${DIGEST}`, ["publisher", "operator"]],
  ["GET /v1/log/0", ["publisher", "operator"]],
  ["GET /v1/storage", ["publisher", "operator"]],
  ["GET /", ["publisher", "operator", "viewer"]],
  ["GET /v1/overview", ["publisher", "operator", "viewer"]],
  ["GET /metrics", ["publisher", "operator", "viewer"]],
  ["GET /healthz", ["none", "claim", "publisher", "operator", "viewer"]],
  ["GET /v1/runs/run-1/storage", ["operator"]],
  ["POST /v1/gaps", ["operator"]],
  ["PUT /v1/publisher", ["publisher"]],
  ["POST /v1/jobs", ["operator"]],
  ["DELETE /v1/jobs/run-1", ["operator"]],
  ["DELETE /v1/runs/run-1/storage", ["operator"]],
  ["PUT /v1/approval", ["operator"]],
  ["POST /v1/waivers", ["operator"]],
  [`GET /v1/terms/${DIGEST}`, ["none", "claim", "publisher", "operator", "viewer"]],
  [`GET /v1/reports/run-1/${DIGEST}`, ["none", "claim", "publisher", "operator", "viewer"]],
])("%s opens to %j", async (route, allowed) => {
  const opened = [];
  for (const kind of [undefined, "claim", "publisher", "operator", "viewer"]) {
    const { status, text } = await ask(route, kind);
    expect(text).not.toMatch(/no such route|internal-error/);
    if (status !== 401) opened.push(kind ?? "none");
  }
  expect(opened).toEqual(allowed);
});

test.each([
  "GET /status",
  "GET /v1/status/",
  "GET //v1/status",
  "GET /v1//status",
  "GET /v1/status?a=1",
  "GET /v1/%73tatus",
  "GET /v1/log/../status",
  "POST /v1/status",
  "GET /v1/runs/../evidence",
  "GET /v1/runs/..%2F..%2Fkeys/evidence",
  "GET /v1/runs/a/b/evidence",
  `GET /v1/runs/${"r".repeat(65)}/evidence`,
  `GET /v1/bundles/${DIGEST}d`,
  `GET /v1/bundles/${DIGEST}/more`,
  `GET /v1/reports/a.b/${DIGEST}`,
  `PUT /v1/claims/${SECRET.slice(1)}`,
  "DELETE /v1/jobs/",
])("%s is no route, with a token or without", async (route) => {
  for (const kind of [undefined, "operator"]) {
    const { status, text } = await ask(route, kind);
    const error = { code: "not-found", reason: "The controller has no such route or run." };
    expect([status, JSON.parse(text)]).toEqual([404, { error }]);
  }
});

test("a browser's password opens the page and no other route, and the health check says nothing else", async () => {
  const basic = (token) => ({ headers: { authorization: `Basic ${btoa(`anyone:${token}`)}` } });
  expect(await ask("GET /", undefined, basic(TOKENS.viewer))).toMatchObject({
    status: 200,
    text: expect.stringContaining("a/&lt;b&gt;"),
  });
  expect(await ask("GET /", undefined, basic(TOKENS.claim))).toMatchObject({
    status: 401,
    headers: { "www-authenticate": 'Basic realm="assay"' },
  });
  expect((await ask("DELETE /v1/jobs/run-1", undefined, basic(TOKENS.operator))).status).toBe(401);
  expect(await ask("GET /healthz")).toMatchObject({ status: 200, text: '{"ok":true}' });
});

test("HEAD is no route", async () => {
  expect((await ask("HEAD /v1/status", "operator")).status).toBe(404);
});

test("each kind of reply has its type, is not cached, and closes the connection", async () => {
  const page = gzipSync("<p>");
  mkdirSync(join(home, "runs/run-2"), { recursive: true });
  write(join(home, "runs/run-2/evidence.tar.gz"), "bytes");
  write(join(home, `runs/run-2/report-${DIGEST}.html.gz`), page);
  const headers = (type) => ({ "content-type": type, "cache-control": "no-store", connection: "close" });
  expect(await ask("GET /v1/log", "operator")).toMatchObject({ headers: headers("application/json"), text: "[]" });
  expect(await ask("GET /v1/log")).toMatchObject({ status: 401, headers: headers("application/json") });
  expect(await ask("GET /v1/runs/run-2/evidence", "operator")).toMatchObject({
    headers: headers("application/octet-stream"),
    text: "bytes",
  });
  expect(await ask(`GET /v1/reports/run-2/${DIGEST}`)).toMatchObject({
    headers: { ...headers("text/html"), "content-encoding": "gzip" },
    body: page,
  });
});

test("a heartbeat is answered with an empty object, and shows in the status", async () => {
  const heartbeat = { approval: DIGEST, version: 3, trouble: null };
  const send = (outgoing) => outgoing.end(JSON.stringify(heartbeat));
  expect(await ask("PUT /v1/publisher", "publisher", { send })).toMatchObject({ status: 200, text: "{}" });
  expect(JSON.parse((await ask("GET /v1/status", "operator")).text).publisher).toMatchObject(heartbeat);
});

test.each([
  ["declares too long a body", "POST /v1/jobs", "operator", 2 ** 20 + 1, 400, `over ${2 ** 20} bytes`],
  ["declares too long an approval", "PUT /v1/approval", "operator", 2 ** 25 + 1, 400, `over ${2 ** 25} bytes`],
  ["has no token", "POST /v1/jobs", undefined, 10, 401, "operator token"],
  ["has no evidence to deliver", `PUT /v1/claims/${SECRET}/evidence`, "claim", 10, 400, "no evidence to deliver"],
])("a request that %s is refused before its body is sent", async (_, route, kind, length, status, reason) => {
  const how = { headers: { "content-length": length }, send: (outgoing) => outgoing.flushHeaders() };
  expect(await ask(route, kind, how)).toMatchObject({ status, text: expect.stringContaining(reason) });
});

test("a body of unknown length is refused at the limit, though it has not ended", async () => {
  const send = (outgoing) => outgoing.write(Buffer.alloc(2 ** 20 + 1));
  expect(await ask("POST /v1/jobs", "operator", { send })).toMatchObject({
    status: 400,
    text: expect.stringContaining(`over ${2 ** 20} bytes`),
  });
});
