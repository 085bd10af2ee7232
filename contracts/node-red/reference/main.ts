/** As much of Node-RED as the contract touches. Each argument switches on a fault. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";

const faulty = (name: string): boolean => process.argv.includes(name);

const file = `${homedir()}/flows.json`;
mkdirSync(homedir(), { recursive: true });
let flows = existsSync(file) ? readFileSync(file, "utf8") : "[]";
const revision = (): string => createHash("sha256").update(flows).digest("hex");

function deploy(given: { rev?: string; flows?: unknown }): [status: number, body: object] {
  if (given.rev !== revision() && !faulty("ignores-revision")) return [409, { code: "version_mismatch" }];
  flows = JSON.stringify(given.flows);
  if (!faulty("forgets-flows")) writeFileSync(file, flows);
  const news = JSON.stringify([{ topic: "notification/runtime-deploy", data: { revision: revision() } }]);
  if (!faulty("announces-nothing")) for (const editor of editors.clients) editor.send(news);
  return [200, { rev: revision() }];
}

const server = createServer(async (request, response) => {
  const current = { flows: JSON.parse(flows), rev: revision() };
  const [status, body] = request.method === "POST" ? deploy(Object(await json(request))) : [200, current];
  response.writeHead(status).end(JSON.stringify(body));
});
const editors = new WebSocketServer({ server, path: "/comms" });
server.listen(Number(process.env.PORT), "127.0.0.1");
