/**
 * An MCP server with its own authorization server, on the sandbox's loopback. A peer cannot play it,
 * since OAuth looks for its metadata at the root of the host.
 */
import { type Observed, type Seen, type Stage, shape } from "../../kit/index.ts";
import { shellIn, workspaceOf } from "../client.ts";
import { shellQuoted } from "../files.ts";
import { ANSWER_MCP, writeProgram } from "./servers.ts";

/**
 * It gives the token `access-for-X` for the code or the refresh token X, and its tool tells which token it got.
 * It does not know the client "forgotten", and fails for the client "unlucky". It ends itself if nobody does.
 */
const PROGRAM = `import json, os, signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
${ANSWER_MCP}
def keep(name, value):
    with open(name, "a") as file:
        file.write(json.dumps(value) + "\\n")

class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=None):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            return self.reply(200, {"resource": root, "authorization_servers": [root]})
        if url.path == "/.well-known/oauth-authorization-server":
            names = ["authorization", "token", "registration"]
            return self.reply(200, {"issuer": root, **{f"{name}_endpoint": f"{root}oauth/{name}" for name in names}})
        if url.path == "/oauth/authorization":
            client = dict(parse_qsl(url.query))["client_id"]
            return self.reply({"forgotten": 400, "unlucky": 500}.get(client, 200))
        self.reply(405)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/oauth/registration":
            keep("registrations", json.loads(body))
            return self.reply(201, {**json.loads(body), "client_id": "registered"})
        if self.path == "/oauth/token":
            form = dict(parse_qsl(body))
            keep("grants", form)
            grant = form.get("code") or form["refresh_token"]
            tokens = {"access_token": f"access-for-{grant}", "refresh_token": f"after-{grant}"}
            return self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": 3600})
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not token.startswith("access-for-"):
            return self.reply(401)
        message = json.loads(body)
        if "id" not in message:
            return self.reply(202)
        self.reply(200, answer(message, [f"[text of {token}]"]))

signal.alarm(300)
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
root = f"http://127.0.0.1:{server.server_port}/"
keep("pid", os.getpid())
keep("port", server.server_port)
server.serve_forever()
`;

/** Waits until the port in its argument takes a connection. */
const AWAIT_PORT = `import socket, sys, time
while socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))):
    time.sleep(0.02)
`;

export interface OAuthServer {
  readonly port: number;
  /** An MCP server's settings. Each name is a server of its own, with its own tokens. */
  settings(name: string, auth?: object): object;
  /** Waits until a job listens at its redirect address. */
  awaitListener(redirect: string): Promise<void>;
  /** Reads what the authorization server was sent, and ends it. */
  stop(): Promise<void>;
}

export async function startOAuthServer(stage: Stage): Promise<OAuthServer> {
  const folder = workspaceOf(stage, "oauth");
  await writeProgram(stage, folder, PROGRAM);
  await shellIn(stage, folder, "./python -I server.py < /dev/null > /dev/null 2>&1 & true");
  await stage.untilFile("port", `${folder}/port`);
  const port = Number(await stage.file("port", `${folder}/port`));
  return {
    port,
    settings: (name, auth = {}) => ({
      transport: "http",
      url: `http://127.0.0.1:${port}/mcp/${name}`,
      auth: { strategy: "oauth2", ...auth },
    }),
    async awaitListener(redirect) {
      const listener = Number(/:(\d+)\//.exec(redirect)?.[1]);
      await shellIn(stage, folder, `timeout 10 ./python -I -S -c ${shellQuoted(AWAIT_PORT)} ${listener}`);
    },
    async stop() {
      for (const name of ["registrations", "grants"]) await stage.file(name, `${folder}/${name}`);
      await shellIn(stage, folder, 'kill "$(cat pid)"');
    },
  };
}

/** OAuth state whose access token has run out, and whose refresh token is `refreshToken`. */
export function expiredState(refreshToken: string): object {
  return {
    tokens: { access_token: "expired", refresh_token: refreshToken, token_type: "Bearer", expires_in: 3600 },
    client_info: { client_id: "registered", redirect_uris: ["http://localhost/callback"] },
    token_expires_at: 1,
  };
}

const Fields = shape("request to the authorization server", {});

/** The bodies of the authorization server's `registrations` or `grants`. */
export function sentTo(record: Observed, endpoint: "registrations" | "grants"): Seen<object[]> {
  const { value, at } = record.found(endpoint);
  const lines = (value ?? "").split("\n").filter((line) => line !== "");
  return { value: lines.map((line) => record.parse(line, Fields, at).value), at };
}
