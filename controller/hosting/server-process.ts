/** One start of a server, as the kernel shows it: which process listens, and whether that process is stopped or ending. */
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
  sawOtherListener = false;
  /** When the ready route answered, by the record's clock. */
  readyMs = 0;
  /** Since when the port has been closed, by the record's clock. */
  closedPortMs: number | undefined;

  private readonly pid: number | undefined;
  /** The process that listened when the server became ready. */
  private listener: Listener | undefined;
  /** Set if that process has closed its socket, and the candidate has opened the port again. */
  private laterListener: Listener | undefined;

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
    const sockets = this.socketsOnPort();
    if (sockets.length === 0) return;
    const processes = this.launcher.processes();
    this.listener = findListener(sockets, processes);
    if (this.listener || !this.launcher.sharesNetwork) return;
    const mayBeHidden = processes.some(({ pid }) => hidesDescriptors(pid));
    // The server may have ended, and closed the socket, during the search.
    const isStillOpen = this.socketsOnPort().length > 0;
    if (isStillOpen && !mayBeHidden) this.sawOtherListener = true;
  }

  /** For a program that has ended: whether it was another program that answered on the port, and still listens there. */
  wasImpersonated(): boolean {
    // A process that is just exiting seems to hide its descriptors, so the first search may have told nothing.
    if (!this.listener) this.identify();
    return this.sawOtherListener && this.socketsOnPort().length > 0;
  }

  hasOwnListener(): boolean {
    return this.listener !== undefined;
  }

  /** False if the program that assay started is a script or a tool that started the server, or if that is unknown. */
  isServerItself(): boolean {
    return this.listener !== undefined && this.listener.pid === this.pid;
  }

  /** The server's other processes are left out: a shell in a terminal stops its jobs in normal use. */
  checkNotStopped(): void {
    if (this.exit) return;
    if (this.mainPids().some((pid) => isStopped(pid))) throw stoppedFromOutside();
  }

  /** Before anything listens, the server may be any of the processes that the program started. So all are checked. */
  checkNoneStopped(): void {
    if (this.family().some((pid) => isStopped(pid))) throw stoppedFromOutside();
  }

  /** After SIGSTOP, waits until the server has stopped or ended. Gives up after `STOP_DEADLINE_MS`. */
  async untilStopped(): Promise<void> {
    // Once the program has been collected, its process id may be another's.
    if (this.exit) return;
    const deadline = performance.now() + STOP_DEADLINE_MS;
    const isRunning = (pid: number): boolean => stateOf(pid) !== undefined && !isStopped(pid);
    while (this.mainPids().some(isRunning) && performance.now() < deadline) await setTimeout(1);
  }

  /** After `untilStopped`. A process that was dying does not stop, and a server that was shutting down does not listen. */
  isEnding(): boolean {
    if (!HAS_PROC) return false;
    return this.hasDied() || this.hasClosedPort();
  }

  /** Whether the server listened, and now no process of the candidate's does. */
  hasClosedPort(): boolean {
    if (!this.listener) return false;
    if (this.listener.isListening() || this.laterListener?.isListening()) return false;
    const sockets = this.socketsOnPort();
    this.laterListener = sockets.length > 0 ? findListener(sockets, this.launcher.processes()) : undefined;
    return this.laterListener === undefined;
  }

  hasDied(): boolean {
    return this.mainPids().some((pid) => stateOf(pid) === undefined);
  }

  /** Undoes SIGSTOP, so that the program can end and give its status. */
  resume(): void {
    for (const pid of this.family()) signal(pid, "SIGCONT");
  }

  private socketsOnPort(): string[] {
    const pidInNetwork = this.launcher.sharesNetwork ? process.pid : this.pid;
    return pidInNetwork ? socketsOn(this.port(), pidInNetwork) : [];
  }

  /** The program that assay started, and the process that listens. Most often they are the same. */
  private mainPids(): number[] {
    return [...new Set([this.pid, this.listener?.pid])].filter((pid) => pid !== undefined);
  }

  /** The main processes and all their descendants. */
  private family(): number[] {
    const main = this.mainPids();
    return trees(({ pid }) => main.includes(pid));
  }
}

function stoppedFromOutside(): Blocked {
  return new Blocked("candidate-stopped", "The server was stopped by a signal or a debugger, and not by assay.");
}
