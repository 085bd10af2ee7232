import type { KeyObject } from "node:crypto";
import type { CandidateSpec } from "../evidence-schema/candidate.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { Manifest } from "../evidence-schema/manifest.ts";
import type { ProviderAddress } from "../evidence-schema/provider.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import type { Shard, Verdict } from "../evidence-schema/verdict.ts";
import type { HostPort } from "../platform/address.ts";

/** All that the controller is told about one run. */
export interface Plan {
  readonly id: string;
  readonly approval: Signed<Approval>;
  readonly configuration: Configuration;
  readonly manifest: Manifest;
  readonly scenarios: readonly string[];
  readonly shard: Shard | undefined;
  /** The most servers that run at once. */
  readonly jobs: number;
  readonly candidate: CandidateSpec;
  readonly sandboxed: boolean;
  /** Paths that no candidate may see, wherever they lie. */
  readonly secret: readonly string[];
  /** For a verifier elsewhere: where the gateway listens, and the address in the ticket if that is another. */
  readonly gateway?: { readonly listen: HostPort; readonly url?: string | undefined } | undefined;
  /** The public key that signed the approval. */
  readonly owner: KeyObject;
  /** The controller's signing key. */
  readonly key: KeyObject;
  /** Where the caller's copy of the evidence goes, if it wants one. It exists. */
  readonly out: string | undefined;
  readonly daily?: boolean | undefined;
  /** The pull request for whose check the run is made. */
  readonly forPull?: number | undefined;
  /** The controller's own state. */
  readonly home: string;
  /** Built artifacts. */
  readonly cache: string;
  /** Where the candidate finds the provider, if not at the address on which it listens. */
  readonly providerUrl?: string | undefined;
}

/** The other roles, which the controller meets only on the wire. */
export interface Dependencies {
  provider(): Promise<ProviderAddress>;
  /** Gets the ticket to a verifier. It may reject at any later time, if that verifier is known to be gone. */
  issue(ticket: Ticket): Promise<void>;
  /**
   * With `--bail`: gives the first required rule that seems to have failed, and the controller then stops the run.
   * That is all that comes of it. Only the judge says whether the rule has failed.
   */
  readonly failureToBailAt?: Promise<string> | undefined;
  /** Judges the sealed evidence. The controller logs the result, and keeps the storage of all but a pass. */
  judge(evidence: Evidence): Promise<{ verdict: Verdict; envelope: string | undefined }>;
  /** Judges what the run of a dead controller left. `owner` is the public key that signed that run's approval. */
  judgeAbandoned(evidence: Evidence, owner: KeyObject): Promise<Verdict>;
  /** Tells the user what happens now. */
  say(text: string): void;
}
