/** The verifier's process. It gets a ticket and the place of its bundle, as one line of JSON. */
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { Ticket } from "../evidence-schema/ticket.ts";
import { serveParent } from "../evidence-schema/wire.ts";
import { verify } from "./verify.ts";

await serveParent(z.object({ ticket: Ticket, bundle: z.string() }), async ({ ticket, bundle }) => {
  await verify(ticket, await readFile(bundle));
});
