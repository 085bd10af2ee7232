/** A server that the controller starts, watches and kills. */
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Values } from "../../evidence-schema/content.ts";
import { FILES } from "../../evidence-schema/files.ts";
import type { Fact } from "../../evidence-schema/record.ts";
import type { Artifact } from "../candidate/artifact.ts";
import { leaveUncounted } from "../disk-watch.ts";
import { type Endpoint, isLocalError } from "../http.ts";
import type { Run } from "../run.ts";
import { type Exit, KILLED, KILLS, type Launcher, type Program } from "./launcher.ts";
import { OK, type Outcome } from "./outcome.ts";
import { ReadyRoute } from "./ready.ts";
import type { Server } from "./server.ts";
import { ServerLog } from "./server-log.ts";
import { ServerProcess } from "./server-process.ts";
import { serverProgram } from "./server-program.ts";
import { checkNotStarved, Starvation } from "./starvation.ts";
import { Storage } from "./storage.ts";
import { lastError, lastWords } from "./tail.ts";
import { Unpacked } from "./unpacked.ts";

/** A server that has taken long is asked less often, since each question takes time from its start. */
function pauseAfter(ms: number): number {
  return Math.min(10 + ms / 10, 200);
}

/** How long a server that has closed its port gets to end by itself. Only its exit shows who is to blame. */
const SHUTDOWN_MS = 5000;
/** How long the ready route gets for one answer, at most. */
const ANSWER_SECONDS = 5;
const NO_SUCH_PROGRAM = [126, 127];

/** The first server of a run with one lane needs no heading. */
function logHeading(lane: number | undefined, isSecond: boolean): string {
  if (isSecond) return `\n--- The second server${lane ? ` of lane ${lane}` : ""} ---\n`;
  return lane ? `\n--- Lane ${lane} ---\n` : "";
}

export class OwnServer implements Server {
  readonly log: ServerLog;
  private readonly readyRoute: ReadyRoute;
  /** The status of the ready route's last answer since the latest start. */
  private lastStatus: number | undefined;
  /** The log's position at the latest start. An error from before that cannot explain why the start failed. */
  private logStart = 0;
  private process: ServerProcess | undefined;
  private up = false;
  /** A script or a tool around the server turns a signal that ends the server into an exit of its own. */
  private isWrapped = false;
  /** Whether one of the candidate's own processes held the port at an earlier start. */
  private hasListenedItself = false;
  private stopWatching = (): void => {};
  private profile: string | undefined;
  readonly storage: Storage;
  readonly starvation: Starvation;
  private readonly unpacked: Unpacked | undefined;
  /** Set for a scenario's second server. */
  private readonly second: true | undefined;

  constructor(
    private readonly run: Run,
    private readonly launcher: Launcher,
    private readonly artifact: Artifact,
    readonly values: Values,
    readonly lane: number | undefined,
    folder: string,
    /** For a second server: the server whose storage it shares. */
    first?: OwnServer,
  ) {
    this.second = first ? true : undefined;
    this.storage = first?.storage ?? new Storage(folder, values, launcher.smallDisk);
    this.starvation = first?.starvation ?? new Starvation();
    const { unpacks } = run.plan.manifest.launch;
    this.unpacked = unpacks && new Unpacked(join(folder, "tmp"), unpacks);
    if (this.unpacked) leaveUncounted(run, this.unpacked);
    this.readyRoute = new ReadyRoute(run.plan.manifest.launch);
    this.starvation.add(() => launcher.folders());
    this.log = new ServerLog(run.plan.configuration.limits.log, values);
    const heading = logHeading(lane, first !== undefined);
    run.defer("export", () => run.evidence.append(FILES.log, heading + this.log.whole()));
    run.defer("export", () => this.kill());
  }

  endpoint(): Endpoint {
    return (this.process as ServerProcess).endpoint;
  }

  isUp(): boolean {
    return this.up;
  }

  async start(profile: string | undefined): Promise<void> {
    await this.kill();
    this.profile = profile;
    this.storage.renew();
    this.storage.furnish(this.run.plan.manifest.launch.files ?? {});
    const problem = await this.launch();
    if (problem) throw problem;
  }

  /** The same files started before, so a server that does not come back is at fault. */
  async restart(whileDown: (stoppedMs: number) => void): Promise<Outcome> {
    // The kill comes even before the message, since the time since the server's last reply is being measured.
    const stoppedMs = await this.kill();
    this.run.say("Killing the server and starting it again");
    whileDown(stoppedMs);
    const problem = await this.launch();
    return problem ? { outcome: "failed", detail: problem.message } : OK;
  }

  /** Starts a second server, with the profile of the first server and on its data. */
  async startBeside(first: OwnServer): Promise<Outcome> {
    this.run.say("Starting a second server on the same storage");
    this.profile = first.profile;
    const problem = await this.launch();
    return problem ? { outcome: "failed", detail: problem.message } : OK;
  }

  async settle(): Promise<void> {
    if (!this.up) return;
    const answer = await this.ask(ANSWER_SECONDS);
    if (answer === "ready") return;
    await Promise.race([this.process?.ended, setTimeout(1000, undefined, { ref: false })]);
  }

  /**
   * Gives the time after which the server ran no more. Nothing may come before the stop: the server could use that
   * time to save what it has already acknowledged.
   */
  async kill(): Promise<number> {
    const server = this.process;
    if (!server) return this.run.now();
    const wasUp = this.up;
    this.up = false;
    this.stopWatching();
    let stoppedMs: number;
    let wasEnding: boolean;
    try {
      stoppedMs = await this.stop(server);
      wasEnding = wasUp && server.isEnding();
      if (wasEnding) {
        await this.letEnd(server);
        stoppedMs = await this.stop(server);
      }
    } finally {
      await this.launcher.kill();
    }
    if (wasUp && !wasEnding) {
      // Any other status than that of our own signal shows that the server ended first.
      const exit = await server.ended;
      if (exit.status !== KILLED) this.died(server, exit);
    }
    const detail = "SIGKILL to every process";
    this.run.record({ kind: "server", event: "killed", detail, lane: this.lane, second: this.second, stoppedMs });
    await this.unpacked?.remove();
    return stoppedMs;
  }

  /**
   * Gives the time by which the server had stopped. The time of the signal will not do, since a server can have
   * SIGCONT sent to itself and run on.
   */
  private async stop(server: ServerProcess): Promise<number> {
    this.launcher.stop();
    await server.untilStopped();
    return this.run.now();
  }

  /** Our own kill must hide neither a crash nor a kill from outside. */
  private async letEnd(server: ServerProcess): Promise<void> {
    server.resume();
    const exit = await Promise.race([server.ended, setTimeout(SHUTDOWN_MS, undefined, { ref: false })]);
    if (exit) this.died(server, exit);
    else if (server.hasDied()) this.note("exited", "an exit, after which the command that started it ran on");
  }

  private note(event: Extract<Fact, { kind: "server" }>["event"], detail: string): void {
    this.run.record({ kind: "server", event, detail, lane: this.lane, second: this.second });
  }

  /** Gives the reason if the server does not become ready. Throws if that is the set-up's doing. */
  private async launch(): Promise<Blocked | undefined> {
    const { run, launcher } = this;
    const starvedMs = this.starvation.stopwatch();
    this.unpacked?.beginStart();
    this.logStart = this.log.position;
    const started = await launcher.start((port) => this.programAt(port), this.log.add);
    const server = new ServerProcess(launcher, started);
    this.process = server;
    this.lastStatus = undefined;
    this.note("started", this.profile ?? "");
    run.signal.throwIfAborted();
    this.stopWatching = run.watch.add(() => {
      server.checkNotStopped();
      // A server that listens again was not shutting down. An old date would excuse all its failures since then.
      if (server.hasClosedPort()) server.closedPortMs ??= run.now();
      else server.closedPortMs = undefined;
    });
    server.ended
      .then((exit) => {
        if (this.up && this.process === server) this.died(server, exit);
      })
      .catch(run.abort);

    const isReady = await this.awaitReady(server);
    this.unpacked?.endStart();
    server.identify();
    if (!isReady || server.exit) return this.whyNotReady(server, starvedMs());
    // A command may have a daemon listen in its place, as `docker run` does. One that has listened itself does not.
    const mayUseDaemon = run.plan.candidate.kind === "command" && !this.hasListenedItself;
    if (server.sawOtherListener && !mayUseDaemon) throw portTaken(server);
    if (server.hasOwnListener()) this.hasListenedItself = true;
    this.isWrapped = !server.isServerItself();
    this.up = true;
    server.readyMs = run.now();
    this.note("ready", "");
    return undefined;
  }

  /** False if the server has ended, or `deadlines.start` is over. */
  private async awaitReady(server: ServerProcess): Promise<boolean> {
    const began = performance.now();
    const deadline = began + this.run.plan.configuration.deadlines.start * 1000;
    // Some servers never answer a request that comes just as they open their port. So the first wait is short.
    let seconds = 1;
    while (!server.exit && performance.now() < deadline) {
      const askedAt = performance.now();
      const answer = await this.run.until(this.ask(seconds));
      if (answer === "ready") return true;
      const wasSlow = performance.now() - askedAt > seconds * 500;
      if (wasSlow) seconds = ANSWER_SECONDS;
      // Another program that holds the port may have left again by the time the server has failed for want of its port.
      if (answer === "not ready" && this.launcher.sharesNetwork) server.identify();
      await setTimeout(pauseAfter(performance.now() - began));
    }
    return false;
  }

  private whyNotReady(server: ServerProcess, starvedMs: number): Blocked {
    const { exit } = server;
    this.run.watch.look();
    this.run.signal.throwIfAborted();
    if (exit && this.wasKilled(exit)) throw killedFromOutside(exit);
    if (server.sawOtherListener) throw portTaken(server);
    if (exit) {
      const code = NO_SUCH_PROGRAM.includes(exit.status) ? "candidate-absent" : "start-failed";
      return new Blocked(code, this.explainNoStart(`The server exited with status ${exit.status}.`));
    }
    const seconds = this.run.plan.configuration.deadlines.start;
    server.checkNoneStopped();
    checkNotStarved("The server's start", seconds, starvedMs);
    return new Blocked("start-failed", this.explainNoStart(`The server was not ready in ${seconds} s.`));
  }

  /** For a server that had become ready. */
  private died(server: ServerProcess, exit: Exit): void {
    this.up = false;
    this.run.watch.look();
    if (this.wasKilled(exit)) {
      // A server that catches the signal closes its port first, and may take seconds more to end.
      this.run.abortSince(server.closedPortMs ?? this.run.now(), killedFromOutside(exit));
    } else if (server.wasImpersonated()) {
      // Every answer since the ready route's came from the other program.
      this.run.abortSince(server.readyMs, portTaken(server));
    } else {
      this.note("exited", `exit status ${exit.status}`);
    }
  }

  /** Where a signal and an exit cannot be told apart, the candidate is not blamed. */
  private wasKilled({ status, calledExit }: Exit): boolean {
    const isOwnExit = calledExit && !this.isWrapped;
    return KILLS.includes(status) && !isOwnExit;
  }

  private async ask(seconds: number): Promise<"ready" | "not ready" | "refused"> {
    try {
      const values = { ...this.values, data: this.storage.data(), port: String(this.process?.port()) };
      this.lastStatus = await this.readyRoute.ask(this.endpoint(), values, seconds);
      return this.lastStatus === this.readyRoute.status ? "ready" : "not ready";
    } catch (error) {
      if (isLocalError(error)) throw error;
      const isRefused = error instanceof Error && "code" in error && error.code === "ECONNREFUSED";
      return isRefused ? "refused" : "not ready";
    }
  }

  private programAt(port: number): Program {
    // This is the last moment before the start. After an abort, the clean-up may have passed already.
    this.run.signal.throwIfAborted();
    const { profile, values } = this;
    const settings = { profile, port, values, storage: this.launcher.storage, data: this.storage.data() };
    return serverProgram(this.run.plan, this.artifact, settings);
  }

  /** A wrong answer of the ready route goes into the server's log too, since the advice sends the reader there. */
  private explainNoStart(problem: string): string {
    const { lastStatus, readyRoute } = this;
    if (lastStatus === undefined || lastStatus === readyRoute.status) return this.withLog(problem);
    const wrongAnswer = readyRoute.explainWrong(lastStatus);
    const reason = this.withLog(`${problem} ${wrongAnswer}`);
    this.log.add(Buffer.from(`\n--- assay: ${wrongAnswer} ---\n`));
    return reason;
  }

  private withLog(problem: string): string {
    const output = this.log.since(this.logStart);
    const words = lastError(output) ?? lastWords(output);
    return words ? `${problem} Its log says: ${words}` : problem;
  }
}

function killedFromOutside({ status }: Exit): Blocked {
  return new Blocked("candidate-killed", `The server was ended by signal ${status - 128}, and not by assay.`);
}

function portTaken(server: ServerProcess): Blocked {
  return new Blocked(
    "port-taken",
    `Another program took the port ${server.port()}, on which the server was to listen.`,
  );
}
