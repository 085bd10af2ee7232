/** A server that the controller starts, watches and kills. */
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { fill, redactor, type Values } from "../../evidence-schema/content.ts";
import { FILES } from "../../evidence-schema/files.ts";
import type { Fact } from "../../evidence-schema/record.ts";
import type { Artifact } from "../candidate/artifact.ts";
import { type Endpoint, isLocalError, statusOf } from "../http.ts";
import type { Run } from "../run.ts";
import { type Exit, KILLED, KILLS, type Launcher, type Program, SYSTEM_PATH } from "./launcher.ts";
import { OK, type Outcome, type Server } from "./server.ts";
import { ServerProcess } from "./server-process.ts";
import { checkNotStarved, Starvation } from "./starvation.ts";
import { Storage } from "./storage.ts";
import { lastWords, Tail } from "./tail.ts";

/** A server that has taken long is asked less often, since each question takes time from its start. */
function pauseAfter(ms: number): number {
  return Math.min(10 + ms / 10, 200);
}

/** How long a server that has closed its port gets to end by itself. Only its end shows whose doing that was. */
const SHUTDOWN_MS = 5000;
const NO_SUCH_PROGRAM = [126, 127];

export class OwnServer implements Server {
  private readonly log: Tail;
  private process: ServerProcess | undefined;
  private up = false;
  /** A script or a tool around the server turns a signal that ends the server into an exit of its own. */
  private isWrapped = false;
  private stopWatching = (): void => {};
  private profile: string | undefined;
  readonly storage: Storage;
  readonly starvation = new Starvation();

  constructor(
    private readonly run: Run,
    private readonly launcher: Launcher,
    private readonly program: Pick<Artifact, "argv" | "cwd" | "env">,
    readonly values: Values,
    readonly lane: number | undefined,
    folder: string,
  ) {
    this.storage = new Storage(folder, values, launcher.smallDisk);
    this.starvation.add(() => launcher.folders());
    this.log = new Tail(run.plan.configuration.limits.log);
    run.defer("export", () =>
      run.evidence.append(FILES.log, `${lane ? `\n--- Lane ${lane} ---\n` : ""}${this.output()}`),
    );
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
    const problem = await this.launch();
    if (problem) throw problem;
  }

  /** The same files started before, so a server that does not come back is at fault. */
  async restart(whileDown: () => void): Promise<Outcome> {
    const killed = this.kill();
    this.run.say("Killing the server and starting it again");
    await killed;
    whileDown();
    const problem = await this.launch();

    return problem ? { outcome: "failed", detail: problem.message } : OK;
  }

  async settle(): Promise<void> {
    if (!this.up || (await this.ask()) === "ready") return;
    await Promise.race([this.process?.ended, setTimeout(1000, undefined, { ref: false })]);
  }

  /** Nothing may come before the stop: the server could use that time to save what it has already acknowledged. */
  private async kill(): Promise<void> {
    const { process: server, up: wasUp } = this;
    if (!server) return;
    this.up = false;
    this.stopWatching();
    let stoppedMs: number;
    let wasEnding: boolean;
    try {
      stoppedMs = this.stop();
      wasEnding = wasUp && (await server.wasEnding());
      if (wasEnding) {
        await this.letEnd(server);
        stoppedMs = this.stop();
      }
    } finally {
      await this.launcher.kill();
    }
    if (wasUp && !wasEnding) {
      // Any other status than that of our own signal shows that the server ended first.
      const exit = await server.ended;
      if (exit.status !== KILLED) this.died(server, exit);
    }
    this.run.record({
      kind: "server",
      event: "killed",
      detail: "SIGKILL to every process",
      lane: this.lane,
      stoppedMs,
    });
  }

  /** Gives the time by which every process had got the signal. */
  private stop(): number {
    this.launcher.stop();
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
    this.run.record({ kind: "server", event, detail, lane: this.lane });
  }

  /** Gives the reason if the server does not become ready. Throws if that is the set-up's doing. */
  private async launch(): Promise<Blocked | undefined> {
    const { run, launcher } = this;
    const starvedMs = this.starvation.stopwatch();
    const started = await launcher.start((port) => this.programAt(port), this.log.add);
    const server = new ServerProcess(launcher, started);
    this.process = server;
    this.note("started", this.profile ?? "");
    run.signal.throwIfAborted();
    this.stopWatching = run.watch.add(() => {
      server.checkNotStopped();
      if (server.hasClosedPort()) server.closedPortMs ??= run.now();
    });
    server.ended
      .then((exit) => {
        if (this.up && this.process === server) this.died(server, exit);
      })
      .catch(run.abort);

    const isReady = await this.awaitReady(server);
    server.identify();
    if (!isReady || server.exit) return this.whyNotReady(server, starvedMs());
    // A command may have a daemon listen in its place, as `docker run` does.
    if (server.sawStranger && run.plan.candidate.kind !== "command") throw portTaken(server);
    this.isWrapped = !server.isServerItself();
    this.up = true;
    this.note("ready", "");
    return undefined;
  }

  /** False if the server has ended, or its time is over. */
  private async awaitReady(server: ServerProcess): Promise<boolean> {
    const began = performance.now();
    const deadline = began + this.run.plan.configuration.deadlines.start * 1000;
    while (!server.exit && performance.now() < deadline) {
      const answer = await this.run.until(this.ask());
      if (answer === "ready") return true;
      // A stranger may have left again by the time the server has failed for want of its port.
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
    if (server.sawStranger) throw portTaken(server);
    if (exit) {
      const code = NO_SUCH_PROGRAM.includes(exit.status) ? "candidate-absent" : "start-failed";
      return new Blocked(code, this.withLog(`The server exited with status ${exit.status}.`));
    }
    const seconds = this.run.plan.configuration.deadlines.start;
    server.checkNoneStopped();
    checkNotStarved("The server's start", seconds, starvedMs);
    return new Blocked("start-failed", this.withLog(`The server was not ready in ${seconds} s.`));
  }

  /** For a server that had become ready. */
  private died(server: ServerProcess, exit: Exit): void {
    this.up = false;
    this.run.watch.look();
    // A server that catches the signal closes its port first, and may take seconds more to end.
    if (this.wasKilled(exit)) this.run.abortSince(server.closedPortMs ?? this.run.now(), killedFromOutside(exit));
    // It was the stranger that had answered as ready.
    else if (server.sawStranger && server.isPortOpen()) this.run.abort(portTaken(server));
    else this.note("exited", `exit status ${exit.status}`);
  }

  /** Where a signal and an exit cannot be told apart, the candidate is not blamed. */
  private wasKilled({ status, calledExit }: Exit): boolean {
    const isOwnExit = calledExit && !this.isWrapped;
    return KILLS.includes(status) && !isOwnExit;
  }

  private async ask(): Promise<"ready" | "not ready" | "refused"> {
    try {
      const status = await statusOf(this.endpoint(), this.run.plan.manifest.launch.readyPath, {}, 5);
      return status === 200 ? "ready" : "not ready";
    } catch (error) {
      if (isLocalError(error)) throw error;
      return error instanceof Error && "code" in error && error.code === "ECONNREFUSED" ? "refused" : "not ready";
    }
  }

  /** Nothing here comes from the caller's environment. */
  private programAt(port: number): Program {
    // This is the last moment before the start. After an abort, the clean-up may have passed already.
    this.run.signal.throwIfAborted();
    const values = { ...this.values, data: this.storage.data(), port: String(port) };
    const { storage } = this.launcher;
    const { manifest, configuration } = this.run.plan;
    const variables = {
      ...manifest.launch.environment,
      ...manifest.launch.profiles?.[this.profile ?? ""],
      ...configuration.environment,
    };
    const set = Object.entries(variables).flatMap(([name, text]) =>
      text === null ? [] : [[name, fill(text, values)]],
    );
    const env = {
      PATH: `${SYSTEM_PATH}:${dirname(process.execPath)}`,
      ...this.program.env,
      HOME: values.data,
      TMPDIR: `${storage}/tmp`,
      LANG: "C.UTF-8",
      PORT: values.port,
      // Python would otherwise write into the files that were measured.
      PYTHONDONTWRITEBYTECODE: "1",
      ...Object.fromEntries(set),
    };
    return { cwd: this.program.cwd, argv: this.program.argv.map((word) => fill(word, values)), env };
  }

  private output(): string {
    return redactor(this.values)(this.log.bytes().toString()).text;
  }

  private withLog(problem: string): string {
    const output = this.output();
    const words =
      output
        .match(/^[\w.]*Error\b.*/gm)
        ?.at(-1)
        ?.slice(0, 500) ?? lastWords(output);
    return words ? `${problem} It said: ${words}` : problem;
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
