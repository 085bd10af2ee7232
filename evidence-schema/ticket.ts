import * as z from "zod";

/** Whether a key or a token may be sent to this address. It travels in a header, so it may cross a network only inside TLS. */
export function isSafeForKeys(address: string): boolean {
  const { protocol, hostname } = new URL(address);
  return ["https:", "wss:"].includes(protocol) || /^(127\.\d+\.\d+\.\d+|\[::1\]|localhost)$/.test(hostname);
}

/** All that a verifier holds. The key opens the gateway once, for this run. */
export const Ticket = z.object({
  format: z.literal("assay.ticket/1"),
  gateway: z.url({ abort: true }).refine(isSafeForKeys, "plain HTTP is for loopback only"),
  key: z.string().regex(/^\w+$/),
  /** These two are envelopes. The approval has the configuration, and the binding has the seed. */
  approval: z.string(),
  binding: z.string(),
  /** The throw-away owner key of a self-approved run. For any other, the verifier brings the key that it trusts. */
  owner: z.string().optional(),
});
export type Ticket = z.infer<typeof Ticket>;
