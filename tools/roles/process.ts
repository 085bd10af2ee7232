/** A role in a process of its own, with an empty environment and out of reach of the terminal's Ctrl-C. */
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Blocked, type BlockedCode, messageOf } from "../../evidence-schema/blocked.ts";
import { KeyReport } from "../../platform/key-file.ts";
import { built } from "../../platform/places.ts";

const LOST = {
  provider: "provider-lost",
  verifier: "verifier-lost",
  judge: "judge-lost",
  follower: "judge-lost",
  signer: "judge-lost",
} as const satisfies Record<string, BlockedCode>;
type Role = keyof typeof LOST;

/**
 * For a process that runs a bundle's code. Node's permission model lets it read only these files and its own program,
 * write none, and start no process. It does not close the network.
 */
export interface Confinement {
  readonly mayRead: readonly string[];
}

export interface Program {
  readonly child: ChildProcess;
  /** Rejects if it ends with an error. */
  readonly ended: Promise<void>;
  stop(): Promise<void>;
}

export interface RoleProcess extends Omit<Program, "child"> {
  /** Sends a line of JSON. The first has its settings, which need not be known when it starts. */
  tell(message: unknown): void;
  /** Its next line of JSON. Rejects if it ends first. */
  hear(): Promise<unknown>;
}

function permissionFlags(readable: readonly string[]): string[] {
  const isStable = process.allowedNodeEnvironmentFlags.has("--permission");
  const grants = readable.map((path) => `--allow-fs-read=${path}`);
  return [isStable ? "--permission" : "--experimental-permission", "--no-warnings", ...grants];
}

/** The judge and the follower hold the records of all scenarios that are under way, so they collect garbage more often. */
const HEAP_GROWTH: Partial<Record<Role, string[]>> = {
  follower: ["--heap-growing-percent=30", "--max-semi-space-size=2"],
  judge: ["--heap-growing-percent=30", "--max-semi-space-size=8"],
};

/** A limit on the heap that the user set for assay holds for its roles too. */
function heapFlags(role: Role): string[] {
  const given = [...(process.env.NODE_OPTIONS ?? "").split(/\s+/), ...process.execArgv];
  const growth = HEAP_GROWTH[role] ?? ["--heap-growing-percent=60"];
  return [...growth, ...given.filter((flag) => /^--max[-_]old[-_]space[-_]size=\d+$/.test(flag))];
}

export function startProgram(role: Role, stdio: StdioOptions, confinement?: Confinement): Program {
  const program = built(`programs/${role}.mjs`);
  const flags = [...heapFlags(role), ...(confinement ? permissionFlags([program, ...confinement.mayRead]) : [])];
  const child = spawn(process.execPath, [...flags, program], {
    env: {},
    detached: true,
    stdio,
    serialization: "advanced",
  });
  let complaint = "";
  // A process that could not be started may have no pipes.
  child.stderr?.on("data", (chunk: Buffer) => {
    complaint = `${complaint}${chunk}`.slice(-500);
  });
  const ended = once(child, "close").then(
    ([status, signal]) => {
      if (status !== 0) throw new Blocked(LOST[role], `The ${role} ended (${signal ?? status}). ${complaint}`.trim());
    },
    (error: unknown) => {
      throw new Blocked(LOST[role], `The ${role} could not be started: ${messageOf(error)}`);
    },
  );
  const over = ended.catch(() => {});
  return {
    child,
    ended,
    stop() {
      if (child.pid !== undefined) child.kill("SIGKILL");
      return over;
    },
  };
}

export function startRole(role: Exclude<Role, "judge" | "follower">, confinement?: Confinement): RoleProcess {
  const { child, ended, stop } = startProgram(role, "pipe", confinement);
  // A write to a process that has ended fails, and `ended` says why.
  child.stdin?.on("error", () => {});
  const lines = child.stdout && createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    tell: (message) => child.stdin?.write(`${JSON.stringify(message)}\n`),
    async hear() {
      const line = await lines?.next();
      if (line && !line.done) return JSON.parse(line.value);
      await ended;
      throw new Blocked(LOST[role], `The ${role} ended without an answer.`);
    },
    ended,
    stop,
  };
}

/** What a role that signs says first. */
export async function publicKeyOf(role: RoleProcess): Promise<string> {
  const report = KeyReport.parse(await role.hear());
  if ("unusable" in report) throw new Blocked("key-unusable", report.unusable);
  return report.publicKey;
}
