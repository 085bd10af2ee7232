import type { Endpoint } from "../http.ts";
import type { Process } from "./processes.ts";

export interface Program {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The default is the storage. */
  readonly cwd?: string | undefined;
}

export interface Exit {
  /** As a shell gives it: 127 for no such program, and 128 and up for a signal. */
  readonly status: number;
  /** True if the program is known to have given this status itself, so that no signal ended it. */
  readonly calledExit: boolean;
}

export interface Started {
  readonly endpoint: Endpoint;
  /** Undefined if the program ended at once. */
  readonly pid: number | undefined;
  readonly ended: Promise<Exit>;
}

/** Starts and ends a candidate's processes, in a sandbox or with none. A launcher lasts for the whole run. */
export interface Launcher {
  /** `storage` and `providerUrl` are as the candidate sees them. */
  readonly storage: string;
  readonly providerUrl: string;
  /** How the controller reaches the provider by the candidate's route. */
  readonly providerRoute: Endpoint;
  /** Whether other programs of this machine can take the server's port. */
  readonly sharesNetwork: boolean;
  start(program: (port: number) => Program, output: (chunk: Buffer) => void): Promise<Started>;
  /** Where the controller finds the storage's small disk. Only a sandbox has one. */
  readonly smallDisk?: string;
  /** Every process of the candidate. The search goes through all processes of the machine, which takes some milliseconds. */
  processes(): Process[];
  /** The folders in /proc of the candidate's processes. It is quick, and may miss a process that hides. */
  folders(): string[];
  /** Sends SIGSTOP to every process of the candidate. The server's own process group gets it first, with no search. */
  stop(): void;
  /** Resolves when every process of the candidate is gone. */
  kill(): Promise<void>;
}

/** The status after SIGKILL. */
export const KILLED = 137;

/** The statuses after SIGHUP, SIGINT, SIGKILL and SIGTERM. These signals are no crash: the kernel or a person sends them. */
export const KILLS: readonly number[] = [129, 130, KILLED, 143];

export const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
