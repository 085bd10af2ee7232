/** One start of a server, as the kernel shows it: which process it is, and whether that is stopped or on its way out. */
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Endpoint } from "../http.ts";
import type { Exit, Launcher, Started } from "./launcher.ts";
import { findListener, hidesDescriptors, type Listener, socketsOn } from "./port.ts";
import { HAS_PROC, isStopped, signal, stateOf, trees } from "./processes.ts";

/** A process acts on SIGSTOP as soon as it gets a core, unless it is waiting for the disk. */
const STOP_DEADLINE_MS = 1000;

export class ServerProcess {
  readonly endpoint: Endpoint;
  readonly ended: Promise<Exit>;
  /** Set as soon as the program has ended. */
  exit: Exit | undefined;
  /** Whether a process that is not the candidate's has been seen to listen on the server's port. */
  sawStranger = false;
  /** When it was first seen to have closed its port, by the record's clock. */
  closedPortMs: number | undefined;

  private readonly pid: number | undefined;
  private listener: Listener | undefined;

  constructor(
    private readonly launcher: Launcher,
    { endpoint, ended, pid }: Started,
  ) {
    this.endpoint = endpoint;
    this.pid = pid;
    this.ended = ended.then((exit) => {
      this.exit = exit;
      return exit;
    });
  }

  port(): number {
    return Number(new URL(this.endpoint.url).port);
  }

  /** Finds out who listens on the port. In a network of its own, that can only be the candidate. */
  identify(): void {
    const { sharesNetwork } = this.launcher;
    const inNetwork = sharesNetwork ? process.pid : this.pid;
    const sockets = inNetwork ? socketsOn(this.port(), inNetwork) : [];
    if (sockets.length === 0) return;
    const processes = this.launcher.processes();
    this.listener = findListener(sockets, processes);
    if (this.listener || !sharesNetwork || processes.some(({ pid }) => hidesDescriptors(pid))) return;
    // The server may have ended, and closed the socket, during the search.
    this.sawStranger ||= this.isPortOpen();
  }

  /** On this machine's own network. */
  isPortOpen(): boolean {
    return socketsOn(this.port(), process.pid).length > 0;
  }

  /** False if the program that assay started is a script or a tool that started the server, or if that is unknown. */
  isServerItself(): boolean {
    return this.listener !== undefined && this.listener.pid === this.pid;
  }

  /** The server's other processes are left out: a shell in a terminal stops its jobs in normal use. */
  checkNotStopped(): void {
    if (!this.exit && this.mainPids().some((pid) => isStopped(pid))) throw stoppedFromOutside();
  }

  /** For a server that has not come to listen, so that it may be any of the processes that the program started. */
  checkNoneStopped(): void {
    if (this.family().some((pid) => isStopped(pid))) throw stoppedFromOutside();
  }

  /** After SIGSTOP. A process that was dying does not stop, and one that was shutting down no longer listens. */
  async wasEnding(): Promise<boolean> {
    if (!HAS_PROC) return false;
    const deadline = performance.now() + STOP_DEADLINE_MS;
    const isRunning = (pid: number): boolean => stateOf(pid) !== undefined && !isStopped(pid);
    while (this.mainPids().some(isRunning) && performance.now() < deadline) await setTimeout(1);
    return this.hasDied() || this.hasClosedPort();
  }

  hasClosedPort(): boolean {
    return this.listener?.isListening() === false;
  }

  hasDied(): boolean {
    return this.mainPids().some((pid) => stateOf(pid) === undefined);
  }

  /** Undoes SIGSTOP, so that the program can end and give its status. */
  resume(): void {
    for (const pid of this.family()) signal(pid, "SIGCONT");
  }

  private mainPids(): number[] {
    return [...new Set([this.pid, this.listener?.pid])].filter((pid) => pid !== undefined);
  }

  private family(): number[] {
    const main = this.mainPids();
    return trees(({ pid }) => main.includes(pid));
  }
}

function stoppedFromOutside(): Blocked {
  return new Blocked("candidate-stopped", "The server was stopped by a signal or a debugger, and not by assay.");
}
