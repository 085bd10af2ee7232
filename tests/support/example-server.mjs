/** The server of the examples in the kit's manual. Each argument switches a fault on. */
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { WebSocketServer } from "ws";

const { HOME, KEY, PORT } = process.env;
const faults = process.argv.slice(2);
const JSON_TYPE = { "content-type": "application/json" };
const sendJson = (response, value, status = 200) => response.writeHead(status, JSON_TYPE).end(JSON.stringify(value));
const formOf = (request, body) =>
  new Response(body, { headers: { "content-type": request.headers["content-type"] } }).formData();

let picture = Buffer.alloc(0);
const readTitle = () => readFileSync(`${HOME}/title`, { encoding: "utf8", flag: "a+" });
const titleAtStart = readTitle();

const routes = {
  "GET /ready": (_request, response) => sendJson(response, {}),
  async "POST /login"(request, response, body) {
    const form = await formOf(request, body);
    if (form.get("name") === "Åsa & co" && form.get("key") === KEY) {
      response.setHeader("set-cookie", ["theme=dark; Path=/", `session=${KEY}; Expires=Wed, 21 Oct 2099 07:28:00 GMT`]);
    }
    sendJson(response, {});
  },
  async "POST /picture"(request, response, body) {
    if (request.headers.cookie !== `theme=dark; session=${KEY}`) return sendJson(response, {}, 401);
    const form = await formOf(request, body);
    picture = Buffer.from(await form.get("file").arrayBuffer());
    sendJson(response, { title: form.get("title") }, 201);
  },
  "HEAD /picture": (_request, response) => response.writeHead(200, { "content-length": picture.length }).end(),
  "GET /picture": (_request, response) => response.writeHead(200, { "content-type": "image/png" }).end(picture),
  "GET /events"(_request, response) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(': hello\n\nid: 1\ndata: {"n":1}\r\n\r\ndata: {"n":2}\n\nevent: last\ndata: {"n":\ndata: 3}\n\n');
  },
  "POST /lines": (_request, response, body) => response.end(`{"n":1}\n\n{"n":2}\r\n{"n":${body}}`),
  async "POST /notify"(_request, response, body) {
    const { url, text } = JSON.parse(body);
    sendJson(response, {});
    const deliver = () =>
      fetch(url, { method: "POST", body: JSON.stringify({ text }) }).then(
        ({ ok }) => ok,
        () => false,
      );
    while (!(await deliver()));
  },
  async "POST /use-tool"(_request, response, body) {
    const { url, token, ...call } = JSON.parse(body);
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const client = new Client({ name: "example", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
    const { tools } = await client.listTools();
    const { content } = await client.callTool({ ...call, name: tools[0].name });
    await client.close();
    sendJson(
      response,
      content.map(({ text }) => text),
    );
  },
  async "POST /plugin"(_request, response, body) {
    const { url, ref } = JSON.parse(body);
    await promisify(execFile)("git", ["clone", "--depth", "1", "--branch", ref, url, `${HOME}/plugin`]);
    sendJson(response, {});
  },
  "PUT /title"(_request, response, body) {
    writeFileSync(`${HOME}/title`, body);
    sendJson(response, JSON.parse(body));
  },
  "GET /title": (_request, response) =>
    sendJson(response, JSON.parse(faults.includes("caches-title") ? titleAtStart : readTitle())),
  "POST /sum": (_request, response, body) => sendJson(response, { total: JSON.parse(body).reduce((a, b) => a + b) }),
};

const server = createServer(async (request, response) => {
  const route = routes[`${request.method} ${request.url}`];
  if (route) await route(request, response, await buffer(request));
  else sendJson(response, {}, 404);
}).listen(PORT, "127.0.0.1");

new WebSocketServer({ server, handleProtocols: (offered) => offered.has("echo.v1") && "echo.v1" }).on(
  "connection",
  (socket) => socket.on("message", (data, binary) => socket.send(data, { binary })),
);
