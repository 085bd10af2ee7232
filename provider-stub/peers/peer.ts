/** Makes the server of a peer, and guards it with the peer's token. */
import type { IncomingHttpHeaders } from "node:http";
import { hasBearerKey } from "../../evidence-schema/keys.ts";
import type { Peer } from "../../evidence-schema/peers.ts";
import { gitOrigin } from "./git-origin.ts";
import { mcpServer } from "./mcp.ts";
import { basicCredentials, type Respond, type SiteServer } from "./site-server.ts";

function receiver({ replies = [], otherwise = {} }: Extract<Peer, { kind: "receiver" }>): Respond {
  const unused = [...replies];
  return () => {
    const reply = unused.shift() ?? otherwise;
    return { ...reply, status: reply.status ?? 200 };
  };
}

async function responderOf(peer: Peer): Promise<Respond> {
  switch (peer.kind) {
    case "receiver":
      return receiver(peer);
    case "mcp":
      return mcpServer(peer.tools);
    case "git":
      return gitOrigin(peer.commits);
  }
}

/** Git hosts take a token as the user's name too. */
function hasToken(headers: IncomingHttpHeaders, token: string): boolean {
  return hasBearerKey(headers.authorization, token) || basicCredentials(headers).split(":").includes(token);
}

export async function peerServer(peer: Peer): Promise<SiteServer> {
  const { token, kind } = peer;
  const respond = await responderOf(peer);
  // Git sends a password only after it has been asked for one.
  const challenge = { "www-authenticate": kind === "git" ? 'Basic realm="origin"' : "Bearer" };
  return {
    token,
    answer: (request) =>
      token && !hasToken(request.headers, token) ? { status: 401, headers: challenge } : respond(request),
  };
}
