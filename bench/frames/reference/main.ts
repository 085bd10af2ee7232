/** Sends numbered frames of 400 bytes to each client, as fast as it takes them. */
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

const server = createServer((_request, response) => response.end()).listen(Number(process.env.PORT), "127.0.0.1");

new WebSocketServer({ server }).on("connection", async (socket, { socket: stream, url = "" }) => {
  const count = Number(url.slice(1)) - Number(process.argv.includes("ends-early"));
  for (let seq = Number(process.argv.includes("begins-late")); seq < count; ) {
    stream.cork();
    for (const end = Math.min(seq + 500, count); seq < end; seq += 1) {
      const head = `{"type":"durable","seq":${seq},"event":{"id":"e${seq}","kind":"MessageEvent","text":"`;
      socket.send(`${head.padEnd(397, "the quick brown fox ")}"}}`);
    }
    stream.uncork();
    if (stream.writableNeedDrain) await once(stream, "drain");
  }
});
