import { newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { judge } from "../../judge/judge.ts";
import { type HostPort, LOOPBACK } from "../../platform/address.ts";
import { startProvider } from "../../provider-stub/provider.ts";
import { openTicket, verify } from "../../verifier/verify.ts";
import { signVerdict } from "../judge/attestation.ts";
import type { Authority } from "./approval.ts";
import type { Roles } from "./roles.ts";

/**
 * For self-approved runs that prove nothing to anyone else, and come by the hundred. Sharing this process makes each
 * far quicker. It puts the bundle's code beside the roles' keys, so these are throw-away keys that no owner has pinned.
 */
export function rolesHere({ bundle }: Authority, listen: HostPort = LOOPBACK): Roles {
  const keys = { provider: newSigningKey(), judge: newSigningKey() };
  return {
    publicKeys: async () => ({ provider: publicPem(keys.provider), judge: publicPem(keys.judge) }),
    provider: async () => (await startProvider(keys.provider, listen)).address,
    verify: async (ticket, owner) => void (await verify(await openTicket(ticket, [owner]), bundle)),
    prepareJudge: () => {},
    judge,
    sign: (verdict) => signVerdict(verdict, keys.judge),
    stop: async () => {},
  };
}
