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
  /** For each command that the provider has not acknowledged, what to call when it does. */
  private readonly pending: (() => void)[] = [];
  private readonly gone: Promise<never>;
  /** The scenario that each peer belongs to, by the peer's name. */
  private readonly peerOwners = new Map<string, string>();
  private hasWitness = false;
  private hasNotedFlood = false;

  private constructor(
    private readonly run: Run,
    private readonly socket: WebSocket,
    connection: Socket,
    /** Where the controller itself reaches the sites. */
    readonly url: string,
  ) {
    // The TCP connection is watched, since the WebSocket reports its end only some turns later. By then the server's
    // reaction to the provider's death could be in the record.
    this.gone = new Promise((_resolve, reject) => {
      for (const event of ["end", "error", "close"])
        connection.on(event, () => reject(new Blocked("provider-lost", "The provider's connection ended.")));
    });
    this.gone.catch((error: unknown) => {
      if (!this.hasWitness) run.abort(error);
    });
    socket.on("message", (data) => this.receive(String(data)).catch(run.abort));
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
    if (command.kind === "peer") this.claimPeer(command);
    const { lag } = this.run.plan.configuration.deadlines;
    const done = new Promise<void>((resolve) => this.pending.push(resolve));
    this.socket.send(JSON.stringify(command));
    const isLate = await Promise.race([done, this.gone, setTimeout(lag * 1000, true, { ref: false })]);
    if (isLate) throw new Blocked("provider-lost", `The provider did not answer in ${lag} s.`);
  }

  /** Two scenarios with one peer would get each other's visits. */
  private claimPeer({ cue, scenario }: { cue: string; scenario: string }): void {
    const owner = this.peerOwners.get(cue) ?? scenario;
    if (owner !== scenario)
      throw new Blocked("contract-error", `${owner} and ${scenario} both have a peer named ${cue}.`);
    this.peerOwners.set(cue, scenario);
  }

  private async receive(text: string): Promise<void> {
    const { run } = this;
    const notice = ProviderNotice.parse(JSON.parse(text));
    switch (notice.kind) {
      case "done":
        this.pending.shift()?.();
        return;
      case "call": {
        const { scenario, call, cue, byDefault, refused: route } = ModelCall.parse(JSON.parse(notice.line));
        run.evidence.append(FILES.calls, notice.line);
        if (route === undefined) run.record({ kind: "model-call", scenario, call, cue, byDefault });
        else run.record({ kind: "model-refused", scenario, call, cue, route });
        return;
      }
      case "visit": {
        const { scenario, visit, cue, method, path, body } = Visit.parse(JSON.parse(notice.line));
        run.evidence.append(FILES.visits, notice.line);
        run.record({ kind: "visit", scenario, visit, cue, method, path, body });
        return;
      }
      case "left":
        run.record({ kind: "model-left", scenario: notice.scenario, cue: notice.cue });
        return;
      case "witness":
        run.evidence.append(FILES.witness, notice.envelope);
        if (notice.sites) {
          // The file of visits must exist even if no site had a visit.
          run.evidence.append(FILES.visits, "");
          run.evidence.append(FILES.sites, notice.sites);
        }
        this.hasWitness = true;
        return;
      case "flood":
        if (this.hasNotedFlood) return;
        this.hasNotedFlood = true;
        run.record({ kind: "flood", scenario: null, detail: notice.detail });
    }
  }
}
