/**
 * A sandbox is two bubblewraps, one in the other, with the relay between them. Its first process is a shell that takes
 * commands from the controller, so the sandbox outlives a restart: the next server gets a new PID and the same host name.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { quote } from "../../platform/shell.ts";
import { KILLED, type Program } from "../hosting/launcher.ts";
import { isStopped, killAll, MARKER, signal, stateOf, stopAll, trees } from "../hosting/processes.ts";
import { lastWords, Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { findBubblewrap, findStaticShell } from "./availability.ts";
import { followKeptProgram, type KeptProgram, underKeeper } from "./keeper.ts";
import { HOSTNAMES, INSIDE, innerArguments, type Mount, OUTER } from "./policy.ts";
import { candidatePidsIn, killCounter, WATCH_INTERVAL_MS, watchdog } from "./watchdog.ts";

const RELAY = fileURLToPath(new URL("../../programs/relay.mjs", import.meta.url));

/** Enough of /etc for a program to know who and where it is. */
const ETC = {
  passwd: `candidate:x:1000:1000::${INSIDE.storage}/home:/bin/sh\n`,
  group: "candidate:x:1000:\n",
  hosts: `127.0.0.1 localhost ${HOSTNAMES.first} ${HOSTNAMES.second}\n`,
};

/** When memory runs out, the kernel is to kill in the sandbox first. The shell's own messages are no part of the log. */
const FIRST_COMMAND = "echo 1000 >/proc/self/oom_score_adj && exec 2>/dev/null";

export interface SandboxSpec {
  readonly name: string;
  readonly hostname?: string;
  readonly storage: string;
  readonly mounts: readonly Mount[];
  readonly root?: string | undefined;
  readonly seconds: number;
  /** Listens at this path for connections to the sandbox's one way out. */
  serve(path: string): Promise<Server>;
}

export class Sandbox {
  /** Leads to the server's port. */
  readonly inPath: string;
  /** Leads to the way out, as a connection from inside takes it. */
  readonly probePath: string;
  output: (chunk: Buffer) => void = () => {};

  private readonly child: ChildProcess;
  private readonly shell: string;
  /** After this time the relay ends by itself. */
  private readonly expiry: number;
  /** For each command that the shell has not finished, what takes its status. */
  private readonly waiting: ((status: number) => void)[] = [];
  private readonly ended: Promise<unknown>;
  /** The outer bubblewrap, the relay, the inner bubblewrap and the shell, in that order. All others are the candidate's. */
  private ourPids: number[] = [];
  /** Settles when the shell has finished its last command. */
  private idle: Promise<unknown> = Promise.resolve();
  private checkMemory = (): void => {};
  private timer: NodeJS.Timeout | undefined;

  private constructor(run: Run, spec: SandboxSpec, folder: string, shortPath: string) {
    this.expiry = performance.now() + spec.seconds * 1000;
    this.inPath = `${shortPath}/in`;
    this.probePath = `${shortPath}/probe`;
    const etc = Object.entries(ETC).map(([name, text]) => {
      writeFileSync(join(folder, name), text);
      return { from: join(folder, name), to: `/etc/${name}` };
    });
    const [server, out] = [INSIDE.serverPort, INSIDE.outPort].map((port) => ({ host: "127.0.0.1", port }));
    const forwards = [
      [{ path: "in" }, server],
      [{ path: "probe" }, out],
      [out, { path: "out" }],
    ];
    const bwrap = findBubblewrap();
    const { storage, root } = spec;
    const shell = root ? [{ from: findStaticShell(), to: INSIDE.shell }] : [];
    this.shell = root ? INSIDE.shell : "/bin/sh";
    const inner = innerArguments({
      storage,
      root,
      hostname: spec.hostname,
      mounts: [...etc, ...shell, ...spec.mounts],
      secret: run.plan.secret,
    });
    const relay = [process.execPath, RELAY, JSON.stringify({ forwards, seconds: spec.seconds + 5 })];
    this.child = spawn(bwrap, [...OUTER, ...relay, bwrap, ...inner, this.shell, "-s"], {
      cwd: folder,
      env: { [MARKER]: run.plan.id },
      detached: true,
      stdio: ["pipe", "ignore", "pipe", "pipe", "pipe"],
    });
    // A failure to spawn is reported just below.
    this.ended = once(this.child, "close").catch(() => {});
    if (!this.child.pid)
      throw new Blocked("sandbox-unavailable", "The sandbox did not start: bwrap cannot be spawned.");
    const { stdin, stderr, stdio } = this.child;
    stdin?.on("error", () => {});
    for (const stream of [stderr, stdio[4]]) stream?.on("data", (chunk: Buffer) => this.output(chunk));
    createInterface({ input: stdio[3] as Readable }).on("line", (line) => this.waiting.shift()?.(Number(line)));
  }

  static async open(run: Run, spec: SandboxSpec): Promise<Sandbox> {
    const folder = join(run.folder.work, spec.name);
    mkdirSync(folder, { recursive: true });
    // The path of a Unix socket may have 107 bytes, and the folder's can be longer.
    const descriptor = openSync(folder, "r");
    run.defer("clean-up", () => closeSync(descriptor));
    const shortPath = `/proc/self/fd/${descriptor}`;
    const wayOut = await spec.serve(`${shortPath}/out`);
    run.defer("clean-up", () => void wayOut.close());

    const sandbox = new Sandbox(run, spec, folder, shortPath);
    run.defer("clean-up", () => sandbox.close());
    const firstOutput = new Tail(4096);
    sandbox.output = firstOutput.add;
    const status = await run.until(sandbox.command(FIRST_COMMAND));
    if (status !== 0) {
      throw new Blocked("sandbox-unavailable", `The sandbox did not start: ${lastWords(String(firstOutput.bytes()))}`);
    }
    sandbox.watch(run);
    return sandbox;
  }

  /** Gives the program's status when it has ended. */
  run({ argv, env, cwd = INSIDE.storage }: Program): Promise<number> {
    const exports = Object.entries(env).map(([name, value]) => `export ${quote(`${name}=${value}`)}`);
    const steps = [`cd ${quote(cwd)}`, ...exports, `exec ${argv.map(quote).join(" ")}`].join(" && ");
    return this.command(`(exec </dev/null 2>&1 3>&- && ${steps})`);
  }

  /** As `run`, for a server: it also finds the program's process, and tells an exit from a signal. */
  keep(program: Program): Promise<KeptProgram> {
    const status = this.run({ ...program, argv: underKeeper(this.shell, program.argv) });
    return followKeptProgram(this.shellPid() as number, status);
  }

  candidatePids(): number[] {
    return this.tree().filter((pid) => !this.ourPids.includes(pid));
  }

  /** The folders of the candidate's processes in the sandbox's own /proc. */
  folders(): string[] {
    const proc = this.pathTo("/proc");
    return candidatePidsIn(proc).map((pid) => `${proc}/${pid}`);
  }

  /** Every connection goes through the relay. Nothing inside can see the relay, so its trouble is never the program's doing. */
  relayTrouble(): "killed" | "stopped" | undefined {
    if (performance.now() > this.expiry) return undefined;
    // The outer bubblewrap comes first, and the relay is its child.
    const relay = this.ourPids[1] as number;
    if (stateOf(relay) === undefined) return "killed";
    return isStopped(relay) ? "stopped" : undefined;
  }

  /** Whether any process in the sandbox is stopped. */
  hasStopped(): boolean {
    const proc = this.pathTo("/proc");
    return candidatePidsIn(proc).some((pid) => isStopped(pid, proc));
  }

  /** The program is in the shell's process group, so one signal stops it with no search. The shell itself must go on. */
  stop(): void {
    const shell = this.shellPid();
    if (!shell || this.hasEnded()) return;
    signal(-shell, "SIGSTOP");
    signal(shell, "SIGCONT");
    stopAll(() => this.candidatePids());
  }

  /** Kills the candidate's processes. The controller checks from outside that they are gone, and trusts nothing inside. */
  async kill(): Promise<void> {
    await killAll(() => this.candidatePids());
    const isShellSilent = await Promise.race([this.idle.then(() => false), setTimeout(5000, true, { ref: false })]);
    if (isShellSilent) throw new Blocked("cleanup-failed", "The sandbox's shell does not answer.");
  }

  /** How the controller reaches a mount point in the sandbox. */
  pathTo(mountPoint: string): string {
    return `/proc/${this.shellPid()}/root${mountPoint}`;
  }

  /** Throws if memory has run out since the last look. */
  checkMemoryNow(): void {
    this.checkMemory();
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    try {
      if (!this.hasEnded()) await killAll(() => this.tree());
    } finally {
      // This needs no file descriptor, and each part of the sandbox dies with its parent.
      this.child.kill("SIGKILL");
    }
    await this.ended;
  }

  private shellPid(): number | undefined {
    return this.ourPids.at(-1);
  }

  private hasEnded(): boolean {
    return this.child.exitCode !== null || this.child.signalCode !== null;
  }

  private command(line: string): Promise<number> {
    const status = new Promise<number>((resolve) => this.waiting.push(resolve));
    this.child.stdin?.write(`${line}; echo $? >&3\n`);
    const outcome = Promise.race([status, this.ended.then(() => KILLED)]);
    this.idle = outcome;
    return outcome;
  }

  private watch(run: Run): void {
    this.ourPids = this.tree();
    this.checkMemory = watchdog(this.pathTo("/proc"), run.plan.configuration.limits.memory, killCounter() ?? "");
    this.timer = setInterval(() => {
      try {
        this.checkMemory();
      } catch (error) {
        run.abort(error);
        killAll(() => this.candidatePids()).catch(run.abort);
      }
    }, WATCH_INTERVAL_MS);
  }

  /** An orphan goes to the sandbox's first process, so nothing can leave this tree. */
  private tree(): number[] {
    return trees(({ pid, parent }) => pid === this.child.pid && parent === process.pid);
  }
}
