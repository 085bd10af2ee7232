import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { type KeyedListener, listenWithKey } from "../../platform/websocket.ts";
import type { Run } from "../run.ts";
import { VerifierLink } from "./verifier-link.ts";

/** Listens at the gateway's address. The connection outlasts the seal, so that a verifier elsewhere can take the evidence with it. */
export class VerifierListener {
  /** Never settles if no verifier comes. */
  readonly verifier: Promise<VerifierLink>;
  private admit: (link: VerifierLink) => void = () => {};
  private link: VerifierLink | undefined;
  private listener: KeyedListener | undefined;

  constructor(private readonly run: Run) {
    this.verifier = new Promise((resolve) => {
      this.admit = resolve;
    });
  }

  async open(): Promise<Pick<Ticket, "gateway" | "key">> {
    const { gateway } = this.run.plan;
    this.listener = await listenWithKey(gateway?.listen).catch((error: unknown) => {
      throw new Blocked("verifier-lost", `The gateway cannot listen: ${messageOf(error)}`);
    });
    void this.listener.connection.then((socket) => {
      this.link = new VerifierLink(this.run, socket);
      this.admit(this.link);
    });
    return { gateway: gateway?.url ?? this.listener.url, key: this.listener.key };
  }

  async handOver(archive: Buffer): Promise<void> {
    await this.link?.handOver(archive);
  }

  close(): void {
    this.listener?.close();
  }
}
