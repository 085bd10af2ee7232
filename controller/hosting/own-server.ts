/** A server that the controller starts, watches and kills. */
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { cutter, fill, type Values } from "../../evidence-schema/content.ts";
import { FILES } from "../../evidence-schema/files.ts";
import type { Fact } from "../../evidence-schema/record.ts";
import type { Artifact } from "../candidate/artifact.ts";
import { type Endpoint, statusOf } from "../http.ts";
import type { Run } from "../run.ts";
import { type Enclosure, type Program, type Started, SYSTEM_PATH } from "./enclosure.ts";
import { OK, type Outcome, type Server } from "./server.ts";
import { Storage } from "./storage.ts";
import { lastWords, Tail } from "./tail.ts";

/** A server that has taken long is asked less often, since each question takes time from its start. */
function pauseAfter(ms: number): number {
  return Math.min(10 + ms / 10, 200);
}

/** SIGHUP, SIGINT, SIGKILL and SIGTERM. A server does not crash by these: they come from the kernel or from a person. */
const KILLS = [129, 130, 137, 143];
const NO_SUCH_PROGRAM = [126, 127];

export class OwnServer implements Server {
  private readonly log: Tail;
  private started: Started | undefined;
  private up = false;
  private profile: string | undefined;
  readonly storage: Storage;

  constructor(
    private readonly run: Run,
    private readonly enclosure: Enclosure,
    private readonly program: Pick<Artifact, "argv" | "cwd" | "env">,
    readonly values: Values,
    readonly lane: number | undefined,
    folder: string,
  ) {
    this.storage = new Storage(folder, values, enclosure.smallDisk);
    this.log = new Tail(run.plan.configuration.limits.log);
    run.defer("export", () =>
      run.evidence.append(FILES.log, `${lane ? `\n--- Lane ${lane} ---\n` : ""}${this.output()}`),
    );
    run.defer("export", () => this.kill());
  }

  endpoint(): Endpoint {
    return (this.started as Started).endpoint;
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
    if (!this.up || (await this.isReady())) return;
    await Promise.race([this.started?.status, setTimeout(1000, undefined, { ref: false })]);
  }

  /** Nothing may come before the stop: the server could use that time to save what it has already acknowledged. */
  private async kill(): Promise<void> {
    this.up = false;
    if (!this.started) return;
    this.enclosure.stop();
    const stoppedMs = this.run.now();
    await this.enclosure.kill();
    this.run.record({
      kind: "server",
      event: "killed",
      detail: "SIGKILL to every process",
      lane: this.lane,
      stoppedMs,
    });
  }

  private note(event: Extract<Fact, { kind: "server" }>["event"], detail: string): void {
    this.run.record({ kind: "server", event, detail, lane: this.lane });
  }

  /** Gives the reason if the server does not become ready. */
  private async launch(): Promise<Blocked | undefined> {
    const { run } = this;
    run.signal.throwIfAborted();
    const started = await this.enclosure.start((port) => this.programAt(port), this.log.add);
    this.started = started;
    this.note("started", this.profile ?? "");

    let status: number | undefined;
    void started.status.then((value) => {
      status = value;
      if (this.up && this.started === started) this.died(value);
    });
    const { start: seconds } = run.plan.configuration.deadlines;
    const began = performance.now();
    while (!(await run.until(this.isReady())) || status !== undefined) {
      await setTimeout(pauseAfter(performance.now() - began));
      if (KILLS.includes(status ?? 0)) throw killedFromOutside(status);
      const code = NO_SUCH_PROGRAM.includes(status ?? 0) ? "candidate-absent" : "start-failed";
      if (status !== undefined) return new Blocked(code, this.withLog(`The server exited with status ${status}.`));
      if (performance.now() - began > seconds * 1000)
        return new Blocked(code, this.withLog(`The server was not ready in ${seconds} s.`));
    }
    this.up = true;
    this.note("ready", "");
    return undefined;
  }

  private died(status: number): void {
    this.up = false;
    if (KILLS.includes(status)) this.run.abort(killedFromOutside(status));
    if (!this.run.signal.aborted) this.note("exited", `exit status ${status}`);
  }

  private isReady(): Promise<boolean> {
    return statusOf(this.endpoint(), this.run.plan.manifest.launch.readyPath, {}, 5).then(
      (status) => status === 200,
      () => false,
    );
  }

  /** Nothing here comes from the caller's environment. */
  private programAt(port: number): Program {
    const values = { ...this.values, data: this.storage.data(), port: String(port) };
    const { storage } = this.enclosure;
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
    return cutter(this.values)(this.log.bytes().toString()).text;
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

function killedFromOutside(status: number | undefined): Blocked {
  return new Blocked("candidate-killed", `The server was ended by signal ${Number(status) - 128}, and not by assay.`);
}
