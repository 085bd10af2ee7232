/** What the publisher is given from outside, and what the steps of one round share. */
import type { KeyObject } from "node:crypto";
import type { Changes } from "../github/changes.ts";
import type { Check } from "../github/check-runs.ts";
import type { Pacer, Urgency } from "../github/pacer.ts";
import type { Repository } from "../github/repository.ts";
import type { ApprovalStore } from "../platform/approval-store.ts";
import type { Calendar } from "../service/api/calendar.ts";
import type { Records } from "../service/api/formats.ts";
import type { EvidenceLinks } from "./checks.ts";
import type { Memory } from "./memory.ts";
import type { Judge, Rejudger } from "./rejudge.ts";
import type { Round } from "./round.ts";

export interface Dependencies {
  readonly records: Records;
  /** Where the publisher keeps its own index of the controller's log. */
  readonly indexFolder: string;
  readonly owners: readonly KeyObject[];
  readonly approval: ApprovalStore;
  /** A bundle from the publisher's own store. */
  bundle(digest: string): Buffer | undefined;
  readonly judge: Judge;
  readonly repository: Repository;
  /** Undefined unless the publisher gates pull requests. */
  readonly changes: Changes | undefined;
  /** The head of this branch gets the check of a day on which no commit was built. */
  readonly branch: string;
  /** Undefined in a dry run, which writes nothing. */
  readonly pacer: Pacer | undefined;
  readonly calendar: Calendar;
  /** How long after its time the daily run must be over. */
  readonly graceSeconds: number;
  readonly links: EvidenceLinks;
  readonly memory: Memory;
  saveMemory(): void;
  notify(text: string): Promise<void>;
}

export interface RoundContext extends Dependencies {
  readonly round: Round;
  readonly rejudger: Rejudger;
  /** Whether a write of this urgency may be begun now. If not, the round notes that it has left something for later. */
  mayPost(urgency: Urgency): boolean;
  /** Posts the check, and notes it in the round. */
  post(check: Check): Promise<void>;
}
