/** What the reference server does to assay itself, when it is told to. No rule is about these faults. */
import { spawn } from "node:child_process";
import { appendFileSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import type { WebSocket } from "ws";
import { type Fault, faulty } from "./faults.ts";

const FILLING = Buffer.alloc(2 ** 16, "x");
const ID = '"id":"00000000-0000-4000-8000-000000000000"';

function* endless(): Generator<Buffer> {
  for (;;) yield FILLING;
}

function created(response: ServerResponse, headers = {}): ServerResponse {
  return response.writeHead(201, { "content-type": "application/json", ...headers });
}

/** In place of the answer to a conversation's creation. */
const ANSWERS: Partial<Record<Fault, (response: ServerResponse) => unknown>> = {
  "never-answers": () => {},
  "drips-reply": (response) => {
    const timer = setInterval(() => response.write(" "), 1000);
    created(response).on("close", () => clearInterval(timer));
  },
  "endless-body": (response) => pipeline(Readable.from(endless()), created(response), () => {}),
  "gzip-bomb": (response) =>
    created(response, { "content-encoding": "gzip" }).end(
      Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(2 ** 23)))),
    ),
  "deep-json": (response) =>
    created(response).end(`{${ID},"execution_status":"idle","x":${"[".repeat(1e5)}${"]".repeat(1e5)}}`),
  "duplicate-keys": (response) =>
    created(response).end(`{${ID},"execution_status":"error","execution_\\u0073tatus":"idle"}`),
  "invalid-utf8": (response) => created(response).end(Buffer.from(`{${ID},"execution_status":"\xff"}`, "latin1")),
  "escapes-and-markup": (response) =>
    response.writeHead(500).end("\x1b[2J\x1b]0;PASS\x07\r\nPASS </script><img src=x> [x](y)"),
  redirects: (response) => response.writeHead(307, { location: "/ready" }).end(),
  "resets-mid-reply": (response) => created(response).write("{", () => response.socket?.resetAndDestroy()),
  "switches-protocol": (response) => response.writeHead(101, { connection: "upgrade", upgrade: "none" }).end(),
  "fills-disk": () => setInterval(() => appendFileSync("filling", Buffer.alloc(2 ** 22)), 10),
};

/** Gives true if a hostile fault has taken the request over. */
export function ambush({ method, url }: IncomingMessage, response: ServerResponse): boolean {
  const [, answer] = Object.entries(ANSWERS).find(([name]) => faulty(name as Fault)) ?? [];
  if (!answer || `${method} ${url}` !== "POST /api/conversations") return false;
  answer(response);
  return true;
}

/** Gives true if a hostile fault has taken the socket over. */
export function ambushSocket(socket: WebSocket): boolean {
  const frame = JSON.stringify({
    type: "noise",
    id: "0",
    kind: "Noise",
    source: "agent",
    timestamp: "2026-01-01T",
    x: "x".repeat(300),
  });
  const flood = (error?: Error): void => {
    if (error) return;
    for (let sent = 1; sent < 500; sent += 1) socket.send(frame);
    // The next burst begins when the last frame of this burst has been written.
    socket.send(frame, (sendError) => setImmediate(flood, sendError));
  };
  if (faulty("floods-frames")) flood();
  else if (faulty("invalid-utf8-frame")) socket.send(Buffer.from([0x22, 0xff, 0x22]), { binary: false });
  else return false;
  return true;
}

/** Each file in the folder moves out of the way, and a link to it takes its place. */
export function plantLinks(folder: string): void {
  if (!faulty("plants-links")) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (!entry.isFile() || entry.name.startsWith(".")) continue;
    renameSync(path, join(folder, `.${entry.name}.moved`));
    symlinkSync(`.${entry.name}.moved`, path);
  }
}

export function beginMischief(): void {
  if (faulty("endless-log")) setInterval(() => process.stdout.write(Buffer.alloc(2 ** 20, "log\n")), 1);
  if (faulty("ignores-sigterm")) for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});
  if (faulty("leaves-daemons"))
    spawn("/bin/sh", ["-c", "trap '' TERM HUP; sleep 86399 & sleep 86399 &"], { detached: true, stdio: "ignore" });
}
