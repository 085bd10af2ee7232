import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { type KeyedListener, listenWithKey } from "../../platform/websocket.ts";
import type { Run } from "../run.ts";
import { VerifierLink } from "./verifier-link.ts";

/** The gateway's address. It outlasts the seal, so that a verifier elsewhere can take the evidence with it. */
export class VerifierListener {
  /** Never settles if no verifier comes. */
  readonly verifier: Promise<VerifierLink>;
  private admit: (link: VerifierLink) => void = () => {};
  private link: VerifierLink | undefined;
  private door: KeyedListener | undefined;

  constructor(private readonly run: Run) {
    this.verifier = new Promise((resolve) => {
      this.admit = resolve;
    });
  }

  async open(): Promise<Pick<Ticket, "gateway" | "key">> {
    const { gateway } = this.run.plan;
    this.door = await listenWithKey(gateway?.listen).catch((error: unknown) => {
      throw new Blocked("verifier-lost", `The gateway cannot listen: ${messageOf(error)}`);
    });
    void this.door.connection.then((socket) => {
      this.link = new VerifierLink(this.run, socket);
      this.admit(this.link);
    });
    return { gateway: gateway?.url ?? this.door.url, key: this.door.key };
  }

  async handOver(archive: Buffer): Promise<void> {
    await this.link?.handOver(archive);
  }

  close(): void {
    this.door?.close();
  }
}
