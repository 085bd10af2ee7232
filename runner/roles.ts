/** The provider and the verifier of a run on this machine. */
import type { HostPort } from "../evidence-schema/address.ts";
import { privatePem, publicPem } from "../evidence-schema/keys.ts";
import { ProviderAddress } from "../evidence-schema/provider.ts";
import type { Ticket } from "../evidence-schema/ticket.ts";
import type { Authority } from "./authority.ts";
import { storeBundle } from "./bundles.ts";
import { startRole } from "./role-process.ts";

export interface Roles {
  provider(): Promise<ProviderAddress>;
  verify(ticket: Ticket): Promise<void>;
  stop(): Promise<unknown>;
}

/** Each in a process of its own. They start at once, while the controller gets the candidate ready. */
export function roleProcesses({ keys, owner, bundle }: Authority, listen: HostPort, withVerifier: boolean): Roles {
  const path = storeBundle(bundle);
  const provider = startRole("provider");
  const verifier = withVerifier ? startRole("verifier") : undefined;
  provider.tell({ signingKey: privatePem(keys.provider), listen });
  return {
    provider: async () => ProviderAddress.parse(JSON.parse(await provider.firstLine())),
    async verify(ticket) {
      verifier?.tell({ ticket, owner: publicPem(owner), bundle: path });
      await verifier?.ended;
    },
    stop: () => Promise.all([provider.stop(), verifier?.stop()]),
  };
}
