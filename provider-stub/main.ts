/** The provider's process. It prints its public key, and then its addresses, each as a line of JSON. */
import * as z from "zod";
import { HostPort } from "../platform/address.ts";
import { serveParent, tellParent } from "../platform/child.ts";
import { loadOwnKey } from "../platform/key-file.ts";
import { startProvider } from "./provider.ts";

/** Without `listen`, the process is asked only for its public key. */
const Settings = z.object({ keyFile: z.string().optional(), listen: HostPort.optional() });

await serveParent(Settings, async ({ keyFile, listen }) => {
  const key = await loadOwnKey(keyFile);
  if (!listen) return;
  const provider = await startProvider(key, listen);
  await tellParent(provider.address);
  await provider.finished;
});
