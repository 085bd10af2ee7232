/** What a WebSocket and a streamed reply have in common. */
import type { Answer } from "../http.ts";

/** The close codes of a WebSocket, which a stream's end uses too. */
export const NORMAL_CLOSURE = 1000;
export const ABNORMAL_CLOSURE = 1006;

/** What the gateway can do to an open connection. */
export interface Connection {
  /** Only a WebSocket can send. Text goes as a text frame, and a buffer as a binary frame. */
  send?(data: string | Buffer): void;
  stall(): void;
  close(): void;
}

/** Is told what a connection receives. Nothing follows `refused`, `closed` or `broken`. */
export interface ConnectionListener {
  opened(head: Omit<Answer, "body">): void;
  frame(data: Buffer, marks: { binary?: true; sse?: true }): void;
  refused(answer: Answer): void;
  closed(code: number, reason: Buffer): void;
  broken(error: unknown): void;
}
