/** Parsers for the values of flags. */
import { resolve } from "node:path";
import { InvalidArgumentError } from "@commander-js/extra-typings";
import { timeUpTo } from "../../evidence-schema/amounts.ts";
import { MAX_SHARDS } from "../../evidence-schema/files.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import { HostPort } from "../../platform/address.ts";
import { expandHome } from "../../platform/places.ts";
import { GitRef, ReleaseName } from "../../service/api/formats.ts";

/** An unset shell variable gives an empty value, which must not be taken for no flag at all. */
export function nonEmpty(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

/** For a flag that can be given several times. */
export function texts(value: string, earlier: string[] = []): string[] {
  return [...earlier, nonEmpty(value)];
}

/** A shell leaves the `~` of `--out=~/folder` as it is. */
export function path(value: string): string {
  const expanded = expandHome(nonEmpty(value));
  if (expanded.startsWith("~"))
    throw new InvalidArgumentError("Give the whole path. For a name that really begins with ~, put ./ before it.");
  return expanded;
}

export function paths(value: string, earlier: string[] = []): string[] {
  return [...earlier, path(value)];
}

export function httpUrl(value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  const isHttp = url?.protocol === "http:" || url?.protocol === "https:";
  if (!isHttp || url.username || url.password || url.search || url.hash)
    throw new InvalidArgumentError("Give an http or https URL with no user, query or fragment.");
  return `${url.origin}${url.pathname.replace(/\/+$/, "")}`;
}

/** An address to which a key or a token is sent. */
export function safeUrl(value: string): string {
  const url = httpUrl(value);
  if (!isSafeForKeys(url)) throw new InvalidArgumentError("Plain HTTP is for loopback only.");
  return url;
}

export function hostPort(value: string): HostPort {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(value) ?? [];
  const parsed = HostPort.safeParse({ host, port: Number(port) });
  if (!parsed.success) throw new InvalidArgumentError("Give HOST:PORT, such as 127.0.0.1:8900.");
  return parsed.data;
}

/** Gives seconds. A bare number is refused, since a user may mean days by it. */
export function period(value: string): number {
  const parsed = timeUpTo("3650d").safeParse(value);
  const lacksUnit = /^[\d. ]+$/.test(value);
  if (!parsed.success || lacksUnit)
    throw new InvalidArgumentError("Give a time with its unit, such as 30s, 5m or 90d, up to 3650d.");
  return parsed.data;
}

export function positive(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(value);
}

export function shard(value: string): { index: number; count: number } {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(value)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count && count <= MAX_SHARDS) return { index, count };
  throw new InvalidArgumentError(`Give I/N, such as 1/3. I counts from 1 to N, and N is at most ${MAX_SHARDS}.`);
}

export function releaseName(value: string): string {
  const parsed = ReleaseName.safeParse(value.replace(/^v(?=\d)/, ""));
  if (!parsed.success) throw new InvalidArgumentError("Give a version such as 1.58.2, or latest.");
  return parsed.data;
}

export function imageRef(value: string): { name: string; digest: string } {
  const [, name, digest] = /^(?:docker:\/\/)?(\w[\w.:/-]{0,300})@sha256:([0-9a-f]{64})$/.exec(value) ?? [];
  if (name && digest) return { name, digest };
  throw new InvalidArgumentError(
    "Give REF@sha256:DIGEST. A tag alone can move; `skopeo inspect docker://REF` shows its digest.",
  );
}

export function gitRef(value: string): string {
  if (!GitRef.safeParse(value).success) throw new InvalidArgumentError("Give a commit's id, a branch or a tag.");
  return value;
}

export function gitLocation(value: string): string {
  // As git has it, a colon before the first slash makes a URL.
  const isUrl = /^[^/]*:/.test(value);
  return isUrl ? value : resolve(path(value));
}

export function appId(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value))
    throw new InvalidArgumentError("Give the App ID, a number. It is not the client ID.");
  return Number(value);
}
