/** The verifier's process. It gets a ticket, the owner's public key and the place of its bundle, as one line of JSON. */
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { Ticket } from "../evidence-schema/ticket.ts";
import { serveParent } from "../platform/child.ts";
import { openTicket, verify } from "./verify.ts";

const Settings = z.object({ ticket: Ticket, owner: z.string(), bundle: z.string() });

await serveParent(Settings, async ({ ticket, owner, bundle }) => {
  await verify(await openTicket(ticket, [parsePublicKey(owner)]), await readFile(bundle));
});
