import type { KeyObject } from "node:crypto";
import type { Configuration } from "../evidence-schema/configuration.ts";
import type { Manifest } from "../evidence-schema/manifest.ts";
import type { ProviderAddress } from "../evidence-schema/provider.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";

export type CandidateSpec =
  /** `folder` holds the program, and is measured. */
  | { readonly kind: "reference"; readonly folder: string; readonly faults: readonly string[] }
  | { readonly kind: "release"; readonly version: string }
  | { readonly kind: "venv"; readonly folder: string }
  | { readonly kind: "command"; readonly command: string; readonly cwd: string }
  | { readonly kind: "url"; readonly url: string; readonly sessionKey: string | undefined };

/** All that the controller is told about one run. */
export interface Plan {
  readonly id: string;
  readonly approval: Signed<Approval>;
  readonly configuration: Configuration;
  readonly manifest: Manifest;
  readonly scenarios: readonly string[];
  readonly candidate: CandidateSpec;
  /** The controller's signing key. */
  readonly key: KeyObject;
  /** The evidence folder. It exists. */
  readonly out: string;
  /** The controller's own state. */
  readonly home: string;
  /** Installed releases. */
  readonly cache: string;
  /** Where the candidate finds the provider, if not at the address on which it listens. */
  readonly providerUrl?: string | undefined;
}

/** The other roles, which the controller meets only on the wire. */
export interface Partners {
  provider(): Promise<ProviderAddress>;
  /** Gets the ticket to a verifier. It may reject at any later time, if that verifier is known to be gone. */
  issue(ticket: Ticket): Promise<void>;
  /** Tells the user what happens now. */
  say(text: string): void;
}
