import { type HostPort, LOOPBACK } from "../evidence-schema/address.ts";
import { startProvider } from "../provider-stub/provider.ts";
import { openTicket, verify } from "../verifier/verify.ts";
import type { Authority } from "./authority.ts";
import type { Roles } from "./roles.ts";

/** For runs that prove nothing to anyone else, and come by the hundred. Sharing this process makes each far quicker. */
export function rolesHere({ keys, owner, bundle }: Authority, listen: HostPort = LOOPBACK): Roles {
  return {
    provider: async () => (await startProvider(keys.provider, listen)).address,
    verify: async (ticket) => void (await verify(await openTicket(ticket, [owner]), bundle)),
    stop: async () => {},
  };
}
