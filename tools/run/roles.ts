/** The roles beside the controller, for one run on this machine. */
import type { KeyObject } from "node:crypto";
import * as z from "zod";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { ProviderAddress } from "../../evidence-schema/provider.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../../judge/options.ts";
import { LOOPBACK } from "../../platform/address.ts";
import { stored } from "../../platform/bundle-store.ts";
import { type JudgeProcess, startJudge } from "../judge/judge-process.ts";
import { type PublicKeys, startKeyHolders } from "../roles/keys.ts";
import { startRole } from "../roles/process.ts";
import type { RunRequest } from "./request.ts";

export interface Roles {
  publicKeys(): Promise<PublicKeys>;
  provider(): Promise<ProviderAddress>;
  verify(ticket: Ticket, owner: KeyObject): Promise<void>;
  /** Is called as the scenarios begin. The judge loads while they are played, and not while the servers start. */
  prepareJudge(): void;
  judge(evidence: Evidence, options: JudgeOptions): Promise<Verdict>;
  /** Gives the envelope. Without the judge's key, there is none. */
  sign(verdict: Verdict): Promise<string | undefined>;
  stop(): Promise<unknown>;
}

/**
 * Each in a process of its own. All but the judge start at once, while the controller gets the candidate ready.
 * The bundle must be in the store by the time that the verifier gets its ticket.
 */
export function roleProcesses({ approver, bundle, home, remote, providerListen = LOOPBACK }: RunRequest): Roles {
  const holders = startKeyHolders(approver.kind === "owner" ? approver.keys : undefined, providerListen);
  const { provider, signer } = holders;
  const path = stored(sha256(bundle), home);
  const verifier = remote ? undefined : startRole("verifier", { mayRead: [path] });
  let judge: JudgeProcess | undefined;
  return {
    publicKeys: holders.publicKeys,
    provider: async () => ProviderAddress.parse(await provider.hear()),
    async verify(ticket, owner) {
      verifier?.tell({ ticket, owner: publicPem(owner), bundle: path });
      await verifier?.ended;
    },
    prepareJudge() {
      judge = startJudge();
    },
    judge: (evidence, options) => (judge ?? startJudge()).judge(evidence, options),
    async sign(verdict) {
      if (!signer) return undefined;
      signer.tell(verdict);
      return z.string().parse(await signer.hear());
    },
    stop: () => Promise.all([holders.stop(), verifier?.stop(), judge?.stop()]),
  };
}
