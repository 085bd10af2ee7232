/** Sends numbered frames of 400 bytes. It writes them ready-framed, so that it leaves both cores to what is measured. */
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

const HEAD = '{"type":"durable","seq":';
const EVENT = '"event":{"id":"6f1c2a3e-5b7d-4c8e-9a0b-1d2e3f4a5b6c","kind":"MessageEvent","text":"';
const TEXT = `${`${HEAD}      ,${EVENT}`.padEnd(397, "the quick brown fox ")}"}}`;
/** A final text frame, with its length in two bytes. */
const FRAME = Buffer.concat([Buffer.from([0x81, 126, 400 >> 8, 400 & 255]), Buffer.from(TEXT)]);

const server = createServer((_request, response) => response.end()).listen(Number(process.env.PORT), "127.0.0.1");

new WebSocketServer({ server }).on("connection", async (_socket, { socket: stream, url = "" }) => {
  const count = Number(url.slice(1)) - Number(process.argv.includes("ends-early"));
  for (let seq = Number(process.argv.includes("begins-late")); seq < count; ) {
    const frames = Buffer.alloc(FRAME.length * Math.min(250, count - seq), FRAME);
    for (let at = 0; at < frames.length; at += FRAME.length) frames.write(String(seq++), at + 4 + HEAD.length);
    if (!stream.write(frames)) await once(stream, "drain");
  }
});
