/** The controller's side of the provider: it passes scripts on, and stores the witness. */
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import type { WebSocket } from "ws";
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import type { Values } from "../evidence-schema/content.ts";
import { FILES } from "../evidence-schema/files.ts";
import {
  ModelCall,
  type ProviderAddress,
  type ProviderCommand,
  ProviderNotice,
  Visit,
} from "../evidence-schema/provider.ts";
import { connectWithKey } from "../platform/websocket.ts";
import type { Run } from "./run.ts";

export class ProviderLink {
  private readonly pending: (() => void)[] = [];
  private readonly gone: Promise<never>;
  private witnessed = false;
  private flooded = false;

  private constructor(
    private readonly run: Run,
    private readonly socket: WebSocket,
    connection: Socket,
    /** Where the controller itself reaches the sites. */
    readonly url: string,
  ) {
    // The WebSocket says so only some turns later. By then the server's answer to the same death could be in the record.
    this.gone = new Promise((_resolve, reject) => {
      for (const event of ["end", "error", "close"])
        connection.on(event, () => reject(new Blocked("provider-lost", "The provider's connection ended.")));
    });
    this.gone.catch((error: unknown) => this.witnessed || run.abort(error));
    socket.on("message", (data) => this.hear(String(data)).catch(run.abort));
  }

  static async open(run: Run, address: ProviderAddress, modelKey: string, values: Values[]): Promise<ProviderLink> {
    const socket = connectWithKey(address.controlUrl, address.controlKey).on("error", () => socket.terminate());
    run.defer("clean-up", () => socket.terminate());
    const upgraded = once(socket, "upgrade").catch(() => []);
    await once(socket, "open").catch((error: unknown) => {
      throw new Blocked("provider-lost", `The provider does not answer: ${messageOf(error)}`);
    });
    const [handshake] = (await upgraded) as [IncomingMessage];
    const link = new ProviderLink(run, socket, handshake.socket, address.modelUrl);
    run.evidence.append(FILES.calls, "");
    await link.command({ kind: "open", ...run.ref, modelKey, values, limits: run.plan.configuration.limits });
    run.defer("export", () => link.command({ kind: "close" }));
    return link;
  }

  async command(command: ProviderCommand): Promise<void> {
    const { lag } = this.run.plan.configuration.deadlines;
    const done = new Promise<void>((resolve) => this.pending.push(resolve));
    this.socket.send(JSON.stringify(command));
    const late = await Promise.race([done, this.gone, setTimeout(lag * 1000, true, { ref: false })]);
    if (late) throw new Blocked("provider-lost", `The provider did not answer in ${lag} s.`);
  }

  private async hear(text: string): Promise<void> {
    const notice = ProviderNotice.parse(JSON.parse(text));
    if (notice.kind === "done") this.pending.shift()?.();
    else if (notice.kind === "call") {
      const { scenario, call, cue, refused: route } = ModelCall.parse(JSON.parse(notice.line));
      this.run.evidence.append(FILES.calls, notice.line);
      if (route === undefined) this.run.record({ kind: "model-call", scenario, call, cue });
      else this.run.record({ kind: "model-refused", scenario, call, cue, route });
    } else if (notice.kind === "visit") {
      const { scenario, visit } = Visit.parse(JSON.parse(notice.line));
      this.run.evidence.append(FILES.visits, notice.line);
      this.run.record({ kind: "visit", scenario, visit });
    } else if (notice.kind === "left") {
      this.run.record({ kind: "model-left", scenario: notice.scenario, cue: notice.cue });
    } else if (notice.kind === "witness") {
      this.run.evidence.append(FILES.witness, notice.envelope);
      if (notice.sites) this.run.evidence.append(FILES.visits, "");
      if (notice.sites) this.run.evidence.append(FILES.sites, notice.sites);
      this.witnessed = true;
    } else if (!this.flooded) {
      this.flooded = true;
      this.run.record({ kind: "flood", scenario: null, detail: notice.detail });
    }
  }
}
