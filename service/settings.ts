/** What every part of the service is given. */
import type { KeyObject } from "node:crypto";
import type { ApprovalStore } from "../platform/approval-store.ts";
import type { LocalRecords } from "../tools/runs/local-records.ts";

export interface Settings {
  /** The repository from which git fetches. */
  readonly location: string;
  /** The branch of the daily run, or `latest-release`. */
  readonly follow: string;
  /** Whether the service runs the verifier itself. It then also begins the daily run itself. */
  readonly here: boolean;
  readonly pollSeconds: number;
  readonly owners: readonly KeyObject[];
  /** The folder of the roles' keys and the tokens. */
  readonly keys: string;
  readonly publicUrl: string;
  readonly records: LocalRecords;
  readonly approval: ApprovalStore;
  say(text: string): void;
}
