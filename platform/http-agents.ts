/** Chooses the way of each outbound request: direct, or through the proxy that the environment names. */
import { BlockList, isIP } from "node:net";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { messageOf } from "../evidence-schema/blocked.ts";
import { addressOf } from "./address.ts";

export { fetch } from "undici";

const LOOPBACK_ADDRESSES = new BlockList();
LOOPBACK_ADDRESSES.addSubnet("127.0.0.0", 8, "ipv4");
LOOPBACK_ADDRESSES.addAddress("::1", "ipv6");

const direct = new Agent();
let byEnvironment: EnvHttpProxyAgent | undefined;

function isLoopback(url: URL): boolean {
  const { host } = addressOf(url);
  if (isIP(host) === 4) return LOOPBACK_ADDRESSES.check(host, "ipv4");
  if (isIP(host) === 6) return LOOPBACK_ADDRESSES.check(host, "ipv6");
  return host === "localhost" || host === "localhost.";
}

/**
 * Follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, except for a loopback address. A token may travel in plain HTTP to a
 * loopback address because the token then stays on this machine. A proxy would carry it off, and could read it.
 */
export function agentFor(url: URL): Dispatcher {
  if (isLoopback(url)) return direct;
  try {
    byEnvironment ??= new EnvHttpProxyAgent();
    return byEnvironment;
  } catch (error) {
    throw new Error(`HTTPS_PROXY or HTTP_PROXY is not a URL such as http://HOST:PORT: ${messageOf(error)}`);
  }
}
