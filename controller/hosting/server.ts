import { Blocked } from "../../evidence-schema/blocked.ts";
import { fillAll, type Values } from "../../evidence-schema/content.ts";
import type { Fact } from "../../evidence-schema/record.ts";
import { type Endpoint, statusOf } from "../http.ts";
import type { Run } from "../run.ts";
import type { Starvation } from "./starvation.ts";
import type { Storage } from "./storage.ts";

export type Outcome = Pick<Extract<Fact, { kind: "done" }>, "outcome" | "detail" | "found">;

export const OK: Outcome = { outcome: "ok", detail: "" };

/** The candidate, as the gateway uses it. */
export interface Server {
  /** Absent in a run that has only one. */
  readonly lane?: number | undefined;
  /** What the placeholders stand for. */
  readonly values: Values;
  endpoint(): Endpoint;
  isUp(): boolean;
  /** A fresh server of this profile, with no conversations. Blocks the run if it does not come up. */
  start(profile: string | undefined): Promise<void>;
  /** `whileDown` runs between the kill and the start. */
  restart(whileDown: () => void): Promise<Outcome>;
  /** Absent if the controller did not start the server. */
  readonly storage?: Storage;
  /** Of the lane: its server, and each released client while that runs. */
  readonly starvation: Starvation;
  /** Gives a death at the very end time to be noticed, since its cause decides who is to blame. */
  settle(): Promise<void>;
}

/** Only a refusal is the set-up's fault. Whatever else the server does here, the scenarios will meet again. */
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
