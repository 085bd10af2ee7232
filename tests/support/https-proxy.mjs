// An ordinary reverse proxy: HTTPS on the given address, and plain HTTP to a port on loopback.
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";

const [host, port] = process.argv.slice(2);
createServer({ key: readFileSync("tls.key"), cert: readFileSync("tls.crt") })
  .on("upgrade", ({ url, headers }, client) => {
    request({ host: "127.0.0.1", port, path: url, headers })
      .on("upgrade", (answer, server, head) => {
        const lines = Object.entries(answer.headers).map(([name, value]) => `${name}: ${value}\r\n`);
        client.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
        server.unshift(head);
        for (const socket of [client, server]) socket.on("error", () => {});
        client.pipe(server).pipe(client);
      })
      .on("error", () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"))
      .end();
  })
  .listen(443, host, () => writeFileSync("proxy.ready", ""));
