/** A run's settings have two shapes. This is the first: what a caller asks for. `plan.ts` makes the controller's `Plan` of it. */
import type { KeyObject } from "node:crypto";
import type { Dependencies, Plan } from "../../controller/plan.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import type { ScenarioVerdict, Shard } from "../../evidence-schema/verdict.ts";
import type { HostPort } from "../../platform/address.ts";

/** By whose word a run is approved. */
export type Approver =
  /** `owner` is the owner's public key, and `keys` is the folder of the roles' keys. */
  | { readonly kind: "owner"; readonly approval: Signed<Approval>; readonly owner: KeyObject; readonly keys: string }
  /** The run signs its own approval with a throw-away key. Without `statuses`, the contract's suggestions hold. */
  | {
      readonly kind: "self";
      readonly statuses?: Approval["rules"] | undefined;
      readonly require?: readonly string[] | undefined;
    };

/** What a caller wants done with each scenario's result, before the run is sealed. */
export interface LiveRequest {
  show(scenario: ScenarioVerdict): void;
  /** Whether the run stops at the first failure of a required rule. */
  readonly bail: boolean;
}

export interface RunRequest {
  readonly bundle: Buffer;
  readonly configuration: Configuration;
  readonly approver: Approver;

  readonly candidate: CandidateSpec;
  readonly sandboxed: boolean;
  /** The values of `--only`. */
  readonly only?: readonly string[] | undefined;
  readonly shard?: Omit<Shard, "of"> | undefined;
  /** The most servers that run at once. */
  readonly jobs?: number | undefined;

  readonly id?: string;
  /** Whether it is logged as the day's run. */
  readonly daily?: boolean | undefined;
  /** The pull request for whose check the run is made. */
  readonly forPull?: number | undefined;
  /** The folder for the caller's copy of the evidence. Null for no copy but the controller's own. */
  readonly out?: string | null | undefined;
  /** In place of this machine's state folder. */
  readonly home?: string;
  /** More paths to hide from the candidate. */
  readonly secret?: readonly string[];

  readonly providerListen?: HostPort | undefined;
  readonly providerUrl?: string | undefined;
  /** For a verifier elsewhere. Without it, a verifier is started here. */
  readonly remote?:
    | { readonly gateway: NonNullable<Plan["gateway"]>; issue(ticket: Ticket): Promise<void> }
    | undefined;

  readonly live?: LiveRequest | undefined;
  readonly say: Dependencies["say"];
  readonly interrupt: AbortSignal;
}

/** The part of a request that says how the run is judged. */
export type RequestedTerms = Pick<RunRequest, "bundle" | "configuration" | "approver">;
