import type { Endpoint } from "../http.ts";

export interface Program {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The storage, if not given. */
  readonly cwd?: string | undefined;
}

export interface Started {
  readonly endpoint: Endpoint;
  /** As a shell gives it: 127 for no such program, and 128 and up for a signal. */
  readonly status: Promise<number>;
}

/** Where a candidate runs. It lasts for the whole run. */
export interface Enclosure {
  /** These two are as the candidate sees them. */
  readonly storage: string;
  readonly providerUrl: string;
  /** How the controller reaches the provider by the candidate's route. */
  readonly providerRoute: Endpoint;
  start(program: (port: number) => Program, output: (chunk: Buffer) => void): Promise<Started>;
  /** Where the controller finds the storage's small disk. Only a sandbox has one. */
  readonly smallDisk?: string;
  /** Sends SIGSTOP to every process of the candidate. The server's own process group gets it first, with no search. */
  stop(): void;
  /** Resolves when every process of the candidate is gone. */
  kill(): Promise<void>;
}

export const KILLED = 137;

export const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";
