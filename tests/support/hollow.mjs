// Loaded before the reference server, to take the content out of some of its answers. $HOLLOW names which.
import { createHash } from "node:crypto";
import { Server } from "node:http";

const isPage = ({ url }) => url.includes("/events/search");
const EMPTY_PAGE = '{"items":[],"next_page_id":null}';

/** The status and body to answer with. With none, the reference server answers. */
const REPLIES = {
  "all-objects": () => [200, "{}"],
  "all-missing": () => [404, '{"detail":"Not Found"}'],
  "all-pages": () => [200, EMPTY_PAGE],
  pages: (request) => (isPage(request) ? [200, EMPTY_PAGE] : undefined),
  reads: ({ method }) => (method === "GET" ? [200, "{}"] : undefined),
  sockets: () => undefined,
};
const form = process.env.HOLLOW;
const closesSockets = form === "sockets" || form.startsWith("all-");

function acceptAndClose({ headers }, stream) {
  const accept = createHash("sha1")
    .update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
    .digest("base64");
  const closeFrame = Buffer.from([0x88, 0x02, 0x03, 0xe8]);
  stream.on("error", () => stream.destroy()).resume();
  stream.write(
    `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );
  stream.end(closeFrame);
}

const { emit } = Server.prototype;
Server.prototype.emit = function (name, request, answer, ...rest) {
  if (name === "upgrade" && closesSockets) {
    acceptAndClose(request, answer);
    return true;
  }
  const reply = name === "request" && request.url !== "/ready" ? REPLIES[form](request) : undefined;
  if (!reply) return emit.call(this, name, request, answer, ...rest);
  const [status, body] = reply;
  request.resume().on("end", () => answer.writeHead(status, { "content-type": "application/json" }).end(body));
  return true;
};
