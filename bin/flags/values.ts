/** Flags that several commands share, and parsers for their values. */
import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { timeUpTo } from "../../evidence-schema/amounts.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { MAX_SHARDS } from "../../evidence-schema/files.ts";
import { isSafeForKeys } from "../../evidence-schema/ticket.ts";
import { authorityOf, HostPort } from "../../platform/address.ts";
import { GitRef, ReleaseName } from "../../service/api/formats.ts";

export const DEPLOYMENT_FILE = "deployment.json";

export interface VerdictOptions {
  readonly out?: string;
  readonly only?: string[];
  readonly require?: string[];
  readonly json?: boolean;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, nonEmpty(value)];
}

/** An unset shell variable gives an empty value, which must not be taken for no flag at all. */
export function nonEmpty(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

export function httpUrl(value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError("Give an http or https URL with no user, query or fragment.");
  }
  return `${url.origin}${url.pathname.replace(/\/+$/, "")}`;
}

export function hostPort(value: string): HostPort {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(value) ?? [];
  const parsed = HostPort.safeParse({ host, port: Number(port) });
  if (!parsed.success) throw new InvalidArgumentError("Give HOST:PORT, such as 127.0.0.1:8900.");
  return parsed.data;
}

/** An address to which a key or a token is sent. */
export function safeUrl(value: string): string {
  if (!isSafeForKeys(httpUrl(value))) throw new InvalidArgumentError("Plain HTTP is for loopback only.");
  return httpUrl(value);
}

export function checkPublicAddress(listen: HostPort, url: string | undefined): void {
  if (url && listen.port === 0) throw new UsageError("--public-url needs --listen, with the port to which it leads.");
  if (!isSafeForKeys(url ?? `http://${authorityOf(listen)}`))
    throw new UsageError("Plain HTTP is for loopback only. Put an HTTPS proxy in front, and give it as --public-url.");
}

/** In seconds. */
export function period(value: string): number {
  const parsed = timeUpTo("3650d").safeParse(value);
  if (!parsed.success || /^[\d.]+$/.test(value))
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

/** As git has it, a colon before the first slash makes a URL. */
export function gitLocation(value: string): string {
  return /^[^/]*:/.test(value) ? value : resolve(nonEmpty(value));
}

export function verdictOptions(command: Command, out: string): Command {
  return command
    .optionsGroup("Options:")
    .option("--out <DIR>", out, nonEmpty)
    .option("--only <PATTERN>", "only scenarios whose id matches, with * for any text (repeatable)", repeatable)
    .option("--require <RULE_ID>", "make a proposed rule count, in a self-approved run (repeatable)", repeatable)
    .option("--json", "print the verdict as one JSON object");
}

export interface ApprovalOptions {
  readonly approval?: string;
  readonly trust?: string;
  readonly keys?: string;
  readonly bundle?: string;
  readonly contract?: string;
  readonly config?: string;
}

export function approvalOptions(command: Command): Command {
  return command
    .optionsGroup("Approval (without one, a run approves itself with throw-away keys):")
    .option("--approval <FILE>", "from `assay approve`", nonEmpty)
    .option("--trust <OWNER_KEY>", "the owner's public key", nonEmpty)
    .option(
      "--keys <DIR>",
      "the folder with controller.pem, provider.pem and, to sign the verdict, judge.pem",
      nonEmpty,
    )
    .option("--bundle <FILE>", "from `assay pack` (default: the approved or built-in one)", nonEmpty)
    .option("--config <FILE>", "the configuration, in YAML (default: the approved one, or the defaults)", nonEmpty);
}
