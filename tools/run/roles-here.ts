import { newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { judge } from "../../judge/judge.ts";
import { LOOPBACK } from "../../platform/address.ts";
import { startProvider } from "../../provider-stub/provider.ts";
import { openTicket, verify } from "../../verifier/verify.ts";
import { signVerdict } from "../judge/sign.ts";
import type { RunRequest } from "./request.ts";
import type { Roles } from "./roles.ts";

/**
 * For self-approved runs that prove nothing to anyone else, and come by the hundred. Sharing this process makes each
 * far quicker. It puts the bundle's code beside the roles' keys, so these are throw-away keys that no owner has pinned.
 */
export function rolesHere({ bundle, providerListen = LOOPBACK }: RunRequest): Roles {
  const keys = { provider: newSigningKey(), judge: newSigningKey() };
  return {
    publicKeys: async () => ({ provider: publicPem(keys.provider), judge: publicPem(keys.judge) }),
    provider: async () => (await startProvider(keys.provider, providerListen)).address,
    verify: async (ticket, owner) => void (await verify(await openTicket(ticket, [owner]), bundle)),
    prepareJudge: () => {},
    judge,
    sign: (verdict) => signVerdict(verdict, keys.judge),
    stop: async () => {},
  };
}
