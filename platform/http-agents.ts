/** Chooses the way of each outbound request: direct, or through the proxy that the environment names. */
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { proxyFor } from "./proxy.ts";

export { fetch } from "undici";

const direct = new Agent();
const byProxy = new Map<string, ProxyAgent>();

export function agentFor(url: URL): Dispatcher {
  const proxy = proxyFor(url)?.href;
  if (proxy === undefined) return direct;
  const agent = byProxy.get(proxy) ?? new ProxyAgent(proxy);
  byProxy.set(proxy, agent);
  return agent;
}
