import { z } from "zod";

/** All that a verifier holds. The key opens the gateway once, for this run. */
export const Ticket = z.object({
  format: z.literal("assay.ticket/1"),
  gateway: z.url(),
  key: z.string(),
  /** The binding's envelope. It has the seed. */
  binding: z.string(),
  controllerKey: z.string(),
  /** The configuration, as the text whose digest the binding names. */
  configuration: z.string(),
});
export type Ticket = z.infer<typeof Ticket>;
