import { Blocked } from "../../evidence-schema/blocked.ts";
import { fillAll, type Values } from "../../evidence-schema/content.ts";
import { type Endpoint, statusOf } from "../http.ts";
import type { Run } from "../run.ts";
import type { Outcome } from "./outcome.ts";
import type { ServerLog } from "./server-log.ts";
import type { Starvation } from "./starvation.ts";
import type { Storage } from "./storage.ts";

/** The candidate, as the gateway uses it. */
export interface Server {
  /** Absent in a run that has only one lane. */
  readonly lane?: number | undefined;
  /** What the placeholders stand for. */
  readonly values: Values;
  endpoint(): Endpoint;
  isUp(): boolean;
  /** Starts a fresh server of this profile, with no data. Blocks the run if the server does not come up. */
  start(profile: string | undefined): Promise<void>;
  /** `whileDown` runs between the kill and the start. It is told when the server last ran, by the record's clock. */
  restart(whileDown: (stoppedMs: number) => void): Promise<Outcome>;
  /** These two are absent if the controller did not start the server. */
  readonly storage?: Storage;
  readonly log?: ServerLog;
  /** Measures the lane's server, and each released client while that client runs. */
  readonly starvation: Starvation;
  /** Waits a moment if the server has just stopped answering, since the way in which it ends decides who is to blame. */
  settle(): Promise<void>;
}

/** A refused session key is the set-up's fault. Any other wrong answer is left for the scenarios to find. */
export async function checkKey(run: Run, server: Server): Promise<void> {
  const { manifest, configuration } = run.plan;
  if (!manifest.launch.keyCheck) return;
  const { path, headers } = manifest.launch.keyCheck;
  const asked = statusOf(server.endpoint(), path, fillAll(headers, server.values), configuration.deadlines.wait);
  const status = await run.until(asked.catch(() => 0));
  if (status === 401 || status === 403) {
    throw new Blocked("key-refused", `The server answered ${status} to GET ${path} with the session key.`);
  }
}
