/**
 * A sandbox is two bubblewraps, one in the other, with the relay between them. Its first process is a shell that takes
 * commands from the controller, so it outlives a restart: the next server gets a new PID and the same host name.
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
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { quote } from "../../platform/shell.ts";
import { KILLED, type Program } from "../hosting/launcher.ts";
import { isStopped, killAll, MARKER, signal, stateOf, stopAll, trees } from "../hosting/processes.ts";
import { lastWords, Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { findBubblewrap, findStaticShell } from "./availability.ts";
import { follow, type Kept, underKeeper } from "./keeper.ts";
import { INSIDE, innerArguments, type Mount, OUTER } from "./policy.ts";
import { candidatePidsIn, killCounter, WATCH_INTERVAL_MS, watchdog } from "./watchdog.ts";

const RELAY = fileURLToPath(new URL("../../programs/relay.mjs", import.meta.url));

/** Enough of /etc for a program to know who and where it is. */
const ETC = {
  passwd: `candidate:x:1000:1000::${INSIDE.storage}/home:/bin/sh\n`,
  group: "candidate:x:1000:\n",
  hosts: "127.0.0.1 localhost assay\n",
};

/** The kernel is to kill in here first when memory runs out, and the shell's own remarks are no part of the log. */
const FIRST_COMMAND = "echo 1000 >/proc/self/oom_score_adj && exec 2>/dev/null";

export interface SandboxSpec {
  readonly name: string;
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
  private readonly waiting: ((status: number) => void)[] = [];
  private readonly ended: Promise<unknown>;
  /** Our own processes in and around it. All others are the candidate's. */
  private ourPids: number[] = [];
  private idle: Promise<unknown> = Promise.resolve();
  private check = (): void => {};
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
    this.ended = once(this.child, "close").catch(messageOf);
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
    const way = await spec.serve(`${shortPath}/out`);
    run.defer("clean-up", () => void way.close());

    const sandbox = new Sandbox(run, spec, folder, shortPath);
    run.defer("clean-up", () => sandbox.close());
    const complaint = new Tail(4096);
    sandbox.output = complaint.add;
    if ((await run.until(sandbox.command(FIRST_COMMAND))) !== 0) {
      throw new Blocked("sandbox-unavailable", `The sandbox did not start: ${lastWords(String(complaint.bytes()))}`);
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
  keep(program: Program): Promise<Kept> {
    const status = this.run({ ...program, argv: underKeeper(this.shell, program.argv) });
    return follow(this.ourPids.at(-1) as number, status);
  }

  candidatePids(): number[] {
    return this.tree().filter((pid) => !this.ourPids.includes(pid));
  }

  /** The folders in the sandbox's own /proc of all that runs in it. */
  folders(): string[] {
    const proc = this.pathTo("/proc");
    return candidatePidsIn(proc).map((pid) => `${proc}/${pid}`);
  }

  /** Every connection goes through the relay. Nothing inside can see it, so what befalls it is never the program's doing. */
  relayTrouble(): "killed" | "stopped" | undefined {
    if (performance.now() > this.expiry) return undefined;
    // The outer bubblewrap comes first, and the relay is its child.
    const relay = this.ourPids[1] as number;
    if (stateOf(relay) === undefined) return "killed";
    return isStopped(relay) ? "stopped" : undefined;
  }

  /** Whether any process in it is stopped. */
  hasStopped(): boolean {
    const proc = this.pathTo("/proc");
    return candidatePidsIn(proc).some((pid) => isStopped(pid, proc));
  }

  /** The program is in the shell's process group, so one signal stops it with no search. The shell itself must go on. */
  stop(): void {
    const shell = this.ourPids.at(-1);
    if (!shell || this.child.exitCode !== null || this.child.signalCode !== null) return;
    signal(-shell, "SIGSTOP");
    signal(shell, "SIGCONT");
    stopAll(() => this.candidatePids());
  }

  /** The controller looks for itself that they are gone. It takes no word from inside. */
  async kill(): Promise<void> {
    await killAll(() => this.candidatePids());
    if (await Promise.race([this.idle.then(() => false), setTimeout(5000, true, { ref: false })])) {
      throw new Blocked("cleanup-failed", "The sandbox's shell does not answer.");
    }
  }

  /** How the controller reaches a mount point in it. The last of the staff is the shell. */
  pathTo(mountPoint: string): string {
    return `/proc/${this.ourPids.at(-1)}/root${mountPoint}`;
  }

  /** Throws if memory has run out since the last look. */
  inspect(): void {
    this.check();
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    const { exitCode, signalCode } = this.child;
    try {
      if (exitCode === null && signalCode === null) await killAll(() => this.tree());
    } finally {
      // This needs no file descriptor, and each part of the sandbox dies with its parent.
      this.child.kill("SIGKILL");
    }
    await this.ended;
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
    this.check = watchdog(this.pathTo("/proc"), run.plan.configuration.limits.memory, killCounter() ?? "");
    this.timer = setInterval(() => {
      try {
        this.check();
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
