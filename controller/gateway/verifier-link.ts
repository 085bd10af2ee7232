/** The one connection that a ticket opens. Actions come in on it, and the record goes out. */
import { once } from "node:events";
import { type RawData, WebSocket } from "ws";
import type * as z from "zod";
import { Blocked, orBlock } from "../../evidence-schema/blocked.ts";
import { Action, Claim } from "../../evidence-schema/record.ts";
import type { Run } from "../run.ts";

function parse<T>(schema: z.ZodType<T>, data: RawData): T {
  return orBlock("verifier-deviated", "The verifier sent a malformed message", () =>
    schema.parse(JSON.parse(String(data))),
  );
}

export class VerifierLink {
  readonly claim: Promise<Claim>;
  private perform: (action: Action) => Promise<void> = async () => {
    throw new Blocked("verifier-deviated", "The verifier acted before any scenario had begun.");
  };
  private isNeeded = true;

  constructor(
    private readonly run: Run,
    private readonly socket: WebSocket,
  ) {
    const lose = (reason: string): void => {
      if (this.isNeeded) run.abort(new Blocked("verifier-lost", reason));
    };
    const performMessage = async (data: RawData): Promise<void> => {
      if (this.isNeeded && !run.signal.aborted) await this.perform(parse(Action, data));
    };
    this.claim = new Promise<RawData>((resolve) => {
      socket.once("message", (first) => {
        socket.on("message", (data) => performMessage(data).catch(run.abort));
        resolve(first);
      });
    }).then((data) => parse(Claim, data));
    this.claim.catch(run.abort);
    socket.on("close", () => lose("The verifier hung up before the last scenario had ended."));

    // A connection through a proxy can die with no notice. Ticks are counted, since the controller itself may stall.
    const { lag } = run.plan.configuration.deadlines;
    let unansweredPings = 0;
    const heartbeat = setInterval(() => {
      unansweredPings += 1;
      if (unansweredPings > lag && this.isNeeded) {
        lose(`The verifier has been silent for ${lag} s.`);
        socket.terminate();
      } else {
        socket.ping();
      }
    }, 1000);
    socket.on("pong", () => {
      unansweredPings = 0;
    });
    socket.on("close", () => clearInterval(heartbeat));
  }

  serve(perform: (action: Action) => Promise<void>): void {
    this.perform = perform;
    this.run.onEntries = (lines) => this.socket.send(lines.subarray(0, -1), { binary: false });
  }

  /** From here on the verifier's actions are ignored, and the verifier may hang up. */
  dismiss(): void {
    this.isNeeded = false;
  }

  /** Sends the sealed evidence, and waits for the verifier to hang up. The controller keeps its own copy in any case. */
  async handOver(archive: Buffer): Promise<void> {
    if (this.socket.readyState !== WebSocket.OPEN) return;
    this.socket.send(archive);
    const signal = AbortSignal.timeout(Math.ceil(this.run.plan.configuration.deadlines.wait * 1000));
    await once(this.socket, "close", { signal }).catch(() => {});
  }
}
