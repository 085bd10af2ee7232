/** Bounds the connections that have shown no token, so that they cannot use up the service's file descriptors. */
import type { Duplex } from "node:stream";

const MAX_STRANGERS = 40;

export class Strangers {
  /** Oldest first. */
  private readonly sockets = new Set<Duplex>();

  /** The oldest stranger makes room. A caller with a token shows it at once, so idle connections cannot keep it out. */
  add(socket: Duplex): void {
    this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    for (const oldest of [...this.sockets].slice(0, -MAX_STRANGERS)) {
      this.sockets.delete(oldest);
      oldest.destroy();
    }
  }

  recognise(socket: Duplex): void {
    this.sockets.delete(socket);
  }
}
