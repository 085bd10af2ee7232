/** The provider's process. It reads its settings as one line of JSON, and prints its addresses as another. */
import * as z from "zod";
import { HostPort } from "../evidence-schema/address.ts";
import { parsePrivateKey } from "../evidence-schema/keys.ts";
import { serveParent } from "../evidence-schema/wire.ts";
import { startProvider } from "./provider.ts";

await serveParent(z.object({ signingKey: z.string(), listen: HostPort }), async ({ signingKey, listen }) => {
  const provider = await startProvider(parsePrivateKey(signingKey), listen);
  console.log(JSON.stringify(provider.address));
  await provider.finished;
});
