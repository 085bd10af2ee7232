import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import * as z from "zod";

export const HostPort = z.object({ host: z.string().min(1), port: z.int().min(0).max(65_535) });
export type HostPort = z.infer<typeof HostPort>;

export const LOOPBACK: HostPort = { host: "127.0.0.1", port: 0 };

export function addressOf(url: URL): HostPort {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
  };
}

export function authorityOf({ host, port }: HostPort): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** Gives `host:port`, as it is written in a URL. */
export async function listen(server: Server, { host, port }: HostPort): Promise<string> {
  await once(server.listen(port, host), "listening");
  return authorityOf({ host, port: (server.address() as AddressInfo).port });
}
