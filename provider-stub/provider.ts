/**
 * The provider has two addresses. The candidate learns the model's address, with a key for it. Scripts and the witness
 * are behind the control address, which takes one connection, with another key.
 */
import type { KeyObject } from "node:crypto";
import { on, once } from "node:events";
import { createServer } from "node:http";
import type { WebSocket } from "ws";
import { type ProviderAddress, ProviderCommand, type ProviderNotice } from "../evidence-schema/provider.ts";
import { type HostPort, listen } from "../platform/address.ts";
import { listenWithKey } from "../platform/websocket.ts";
import { pageServer } from "./peers/pages.ts";
import { peerServer } from "./peers/peer.ts";
import { Script } from "./scripts.ts";
import { sendError } from "./send.ts";
import { Session } from "./session.ts";

export interface Provider {
  readonly address: ProviderAddress;
  /** Settles when the controller has left, and nothing listens any more. */
  readonly finished: Promise<void>;
}

async function perform(
  session: Session,
  command: Exclude<ProviderCommand, { kind: "open" }>,
  signingKey: KeyObject,
): Promise<void> {
  switch (command.kind) {
    case "script":
      session.scripts.set(command.cue, new Script(command.scenario, command.cue, command.replies, command.otherwise));
      return;
    case "release":
      return session.release(command.cue);
    case "site":
      return session.sites.set(command, pageServer(command.site));
    case "peer":
      return session.sites.set(command, await peerServer(command.peer));
    case "end":
      return session.end(command.scenario);
    case "close":
      return session.close(signingKey);
  }
}

export async function startProvider(signingKey: KeyObject, modelAddress: HostPort): Promise<Provider> {
  let session: Session | undefined;

  async function serveController(controller: WebSocket): Promise<void> {
    const notify = (notice: ProviderNotice): void => controller.send(JSON.stringify(notice));
    for await (const [data] of on(controller, "message", { close: ["close"] })) {
      const command = ProviderCommand.parse(JSON.parse(String(data)));
      if (command.kind === "open") session ??= new Session(command, notify);
      else if (session) await perform(session, command, signingKey);
      else throw new Error("No run is open.");
      notify({ kind: "done" });
    }
  }

  const model = createServer((request, response) => {
    // `serve` rejects when the caller hangs up in the middle of its request.
    if (session) session.serve(request, response).catch(() => response.destroy());
    else sendError(response, { status: 503, message: "No run is open." });
  });
  // A client that reuses a connection just as it idles out would see an error that is not its fault.
  model.keepAliveTimeout = 0;
  const modelUrl = `http://${await listen(model, modelAddress)}`;
  const control = await listenWithKey();

  const finished = control.connection.then(serveController).finally(async () => {
    control.close();
    model.close().closeAllConnections();
    await once(model, "close");
  });
  return { address: { modelUrl, controlUrl: control.url, controlKey: control.key }, finished };
}
