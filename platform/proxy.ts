/** The proxy that the environment names for an address, and connections through that proxy. */
import { type ClientRequest, request as httpRequest, type OutgoingHttpHeaders, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { BlockList, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { addressOf, authorityOf, type HostPort } from "./address.ts";

const TUNNEL_SECONDS = 10;

/** Whether `host` is an IP address in a range such as `10.0.0.0/8`. */
function isInRange(host: string, range: string): boolean {
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const isIpv4 = isIP(network) === 4;
  const isRange = isIP(network) !== 0 && Number(bits) <= (isIpv4 ? 32 : 128);
  if (!isRange || isIP(host) === 0) return false;
  const addresses = new BlockList();
  addresses.addSubnet(network, Number(bits), isIpv4 ? "ipv4" : "ipv6");
  return addresses.check(host, isIP(host) === 4 ? "ipv4" : "ipv6");
}

function isLoopback(host: string): boolean {
  return ["localhost", "localhost."].includes(host) || isInRange(host, "127.0.0.0/8") || isInRange(host, "::1/128");
}

/** An entry of NO_PROXY is `*`, a range of addresses, or a host with its subdomains. A host may have a port. */
function isExemptedBy(entry: string, { host, port }: HostPort): boolean {
  if (entry === "*" || entry === host || isInRange(host, entry)) return true;
  const [, name = entry, onlyPort] = /^(.+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  const domain = name.replace(/^\*?\./, "").replace(/^\[|\]$/g, "");
  return host === domain || host.endsWith(`.${domain}`);
}

/** The spelling in lower case wins, as it does for most tools. */
function variable(name: string): string {
  return process.env[name.toLowerCase()] ?? process.env[name] ?? "";
}

/**
 * Follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, except for a loopback address. A token may travel in plain HTTP to a
 * loopback address because the token then stays on this machine. A proxy would carry it off, and could read it.
 */
export function proxyFor(url: URL): URL | undefined {
  const address = addressOf(url);
  const exemptions = variable("NO_PROXY").toLowerCase().split(/[,\s]/).filter(Boolean);
  if (isLoopback(address.host) || exemptions.some((entry) => isExemptedBy(entry, address))) return undefined;
  const forHttps = url.protocol === "https:" ? variable("HTTPS_PROXY") : "";
  const named = forHttps || variable("HTTP_PROXY");
  if (!named) return undefined;
  const withScheme = named.includes("://") ? named : `http://${named}`;
  // The value may have a password, so the message does not repeat it.
  if (!URL.canParse(withScheme)) throw new Error("HTTPS_PROXY or HTTP_PROXY is not a URL such as http://HOST:PORT");
  return new URL(withScheme);
}

/** As `proxyFor`, for the two functions below. They cannot use a SOCKS proxy, so the connection is then direct. */
export function httpProxyFor(url: URL): URL | undefined {
  const proxy = proxyFor(url);
  return proxy && ["http:", "https:"].includes(proxy.protocol) ? proxy : undefined;
}

function credentialsOf({ username, password }: URL): OutgoingHttpHeaders {
  if (!username) return {};
  const pair = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` };
}

interface ProxyRequest extends Pick<RequestOptions, "method"> {
  /** A whole URL, or `host:port` for a tunnel. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
}

export function askProxy(proxy: URL, { method, path, headers }: ProxyRequest): ClientRequest {
  const address = addressOf(proxy);
  const options = { ...address, method, path, headers: { ...headers, ...credentialsOf(proxy) }, agent: false };
  if (proxy.protocol === "http:") return httpRequest(options);
  // Node would otherwise check the proxy's certificate against the header `host`, which names the target.
  return httpsRequest({ ...options, servername: isIP(address.host) ? "" : address.host });
}

/** Gives a connection to `target` through the proxy. */
export function openTunnel(proxy: URL, target: HostPort): Promise<Duplex> {
  const path = authorityOf(target);
  return new Promise((resolve, reject) => {
    const fail = (why: string): void => reject(new Error(`the proxy ${proxy.host} does not lead to ${path}: ${why}`));
    const request = askProxy(proxy, { method: "CONNECT", path, headers: { host: path } });
    const giveUp = (): unknown => request.destroy(new Error(`no answer in ${TUNNEL_SECONDS} s`));
    const timer = setTimeout(giveUp, TUNNEL_SECONDS * 1000).unref();
    request.on("error", (error) => fail(error.message));
    request.on("connect", ({ statusCode }, socket, head) => {
      clearTimeout(timer);
      if (statusCode === 200) {
        socket.unshift(head);
        resolve(socket);
      } else {
        socket.destroy();
        fail(`it answers ${statusCode}`);
      }
    });
    request.end();
  });
}
