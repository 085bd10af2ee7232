// An ordinary reverse proxy: HTTPS on the given address, and plain HTTP to a port on loopback.
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";

const [host, port, publicPort = 443] = process.argv.slice(2);
const onward = ({ method, url, headers }) => request({ host: "127.0.0.1", port, method, path: url, headers });
const headOf = ({ statusCode, headers }) =>
  `HTTP/1.1 ${statusCode} Passed\r\n${Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join("")}\r\n`;

createServer({ key: readFileSync("tls.key"), cert: readFileSync("tls.crt") })
  .on("request", (incoming, response) => {
    incoming
      .pipe(onward(incoming))
      .on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)))
      .on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end("Bad Gateway")));
  })
  .on("upgrade", (incoming, client) => {
    client.on("error", () => {});
    onward(incoming)
      .on("upgrade", (answer, server, head) => {
        client.write(headOf(answer));
        server.on("error", () => {}).unshift(head);
        client.pipe(server).pipe(client);
      })
      .on("response", (answer) => client.end(headOf(answer)))
      .on("error", () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"))
      .end();
  })
  .listen(publicPort, host, () => writeFileSync("proxy.ready", ""));
