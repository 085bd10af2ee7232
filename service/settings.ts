/** What every part of the service is given. */
import type { KeyObject } from "node:crypto";
import type { ApprovalStore } from "../platform/approval-store.ts";
import type { Retention } from "../tools/retention/prune.ts";
import type { LocalRecords } from "../tools/runs/local-records.ts";
import type { Calendar } from "./api/calendar.ts";

/** The part that the gate needs, which a workflow has too. */
export interface GateSettings {
  /** The repository from which git fetches. */
  readonly location: string;
  /** The branch of the daily run, or `latest-release`. */
  readonly follow: string;
  readonly pollSeconds: number;
  readonly owners: readonly KeyObject[];
  readonly publicUrl: string | undefined;
  readonly records: LocalRecords;
  readonly approval: ApprovalStore;
  say(text: string): void;
}

export interface Settings extends GateSettings {
  /** Whether the service runs the verifier itself. It then also begins the daily run itself. */
  readonly here: boolean;
  readonly calendar: Calendar;
  /** How many runs and builds may go on at once. */
  readonly workers: number;
  /** Undefined while nothing is pruned. */
  readonly retention: Retention | undefined;
  /** How many builds the service keeps. */
  readonly builds: number;
  /** The URL that is told of a silent publisher. */
  readonly webhook: string | undefined;
  /** The folder of the roles' keys and the tokens. */
  readonly keys: string;
  readonly publicUrl: string;
}
