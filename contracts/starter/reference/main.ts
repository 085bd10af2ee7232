/** A small, correct server. Each argument switches on a fault, by which `assay qualify` proves that a rule can fail. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";

const faulty = (name: string): boolean => process.argv.includes(name);

const folder = process.env.NOTES_FOLDER ?? ".";
const file = `${folder}/notes.json`;
mkdirSync(folder, { recursive: true });
const notes: unknown[] = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];

function add(note: unknown): unknown {
  notes.push(note);
  if (!faulty("forgets-notes")) writeFileSync(file, JSON.stringify(notes));
  const news = JSON.stringify(note);
  if (!faulty("announces-nothing")) for (const client of feed.clients) client.send(news);
  return note;
}

const server = createServer(async (request, response) => {
  const reply = (status: number, body: unknown = {}): unknown => response.writeHead(status).end(JSON.stringify(body));
  const route = `${request.method} ${request.url}`;
  if (route === "POST /notes") reply(201, add(await json(request)));
  else if (route === "GET /notes") reply(200, notes);
  else reply(route === "GET /ready" ? 200 : 404);
});
const feed = new WebSocketServer({ server, path: "/feed" });
server.listen(Number(process.env.PORT), "127.0.0.1");
