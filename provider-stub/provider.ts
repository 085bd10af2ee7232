/**
 * The provider has two addresses. The candidate learns the model's, with a key for it. Scripts and the witness
 * are behind the other, which takes one connection, with another key.
 */
import type { KeyObject } from "node:crypto";
import { on, once } from "node:events";
import { createServer } from "node:http";
import type { WebSocket } from "ws";
import { type ProviderAddress, ProviderCommand, type ProviderNotice } from "../evidence-schema/provider.ts";
import { type HostPort, listen } from "../platform/address.ts";
import { listenWithKey } from "../platform/websocket.ts";
import { sendError } from "./openai.ts";
import { Script } from "./scripts.ts";
import { Session } from "./session.ts";

export interface Provider {
  readonly address: ProviderAddress;
  /** Settles when the controller has left, and nothing listens any more. */
  readonly finished: Promise<void>;
}

export async function startProvider(signingKey: KeyObject, modelAddress: HostPort): Promise<Provider> {
  let session: Session | undefined;

  async function obey(controller: WebSocket): Promise<void> {
    const notify = (notice: ProviderNotice): void => controller.send(JSON.stringify(notice));
    for await (const [data] of on(controller, "message", { close: ["close"] })) {
      const command = ProviderCommand.parse(JSON.parse(String(data)));
      if (command.kind === "open") session ??= new Session(command, notify);
      else if (!session) throw new Error("No run is open.");
      else if (command.kind === "release") session.scripts.get(command.cue)?.release();
      else if (command.kind === "close") notify({ kind: "witness", ...(await session.close(signingKey)) });
      else if (command.kind === "site") session.sites.set(command);
      else if (command.kind === "end") session.end(command.scenario);
      else session.scripts.set(command.cue, new Script(command.scenario, command.cue, command.replies));
      notify({ kind: "done" });
    }
  }

  const model = createServer((request, response) => {
    if (!session) sendError(response, 503, "No run is open.");
    // It rejects when the caller hangs up in the middle of its request.
    else session.serve(request, response).catch(() => response.destroy());
  });
  // A client that reuses a connection just as it idles out would see an error that is not its fault.
  model.keepAliveTimeout = 0;
  const modelUrl = `http://${await listen(model, modelAddress)}`;
  const door = await listenWithKey();

  const finished = door.connection.then(obey).finally(async () => {
    door.close();
    model.close().closeAllConnections();
    await once(model, "close");
  });
  return { address: { modelUrl, controlUrl: door.url, controlKey: door.key }, finished };
}
