/** What a build needs of a language's tools on this machine. Finding that out runs no code of the candidate. */
import { Blocked } from "../../../evidence-schema/blocked.ts";
import { withoutCredentials } from "../../../evidence-schema/repository.ts";
import { lastWords } from "../../hosting/tail.ts";
import { runTool, type Scope, type ToolOptions } from "../tool.ts";

type Texts = Readonly<Record<string, string>>;

/** The registry that this machine is set to use. None of these fields holds a credential. */
export interface Registry {
  /** The build may connect to their hosts and ports. */
  readonly urls: readonly URL[];
  /** The variables that point the tools at the registry. */
  readonly env: Texts;
  /** Files that do the same: the text, by the path in the build's home folder. */
  readonly homeFiles?: Texts;
}

export interface BuildToolchain {
  /** Names the tools and their versions. It is part of a build's cache key. */
  readonly version: string;
  /** By name, the real files of the programs. A version manager's shim would need the user's home folder. */
  readonly programs: Texts;
  /** The files and folders that the programs need. The sandbox shows them read-only, at the same paths. */
  readonly paths: readonly string[];
  readonly env: Texts;
  /** This may use the network, so it is not called for a cached build. */
  findRegistry(scope: Scope): Promise<Registry>;
}

export function missingToolchain(name: string, why: string): Blocked {
  return new Blocked("toolchain-missing", `The launch recipe needs the toolchain ${name}, but ${why}`);
}

/** Gives what a program of the toolchain `name` prints. */
export async function askToolchain(
  scope: Scope,
  name: string,
  argv: readonly string[],
  options: ToolOptions = {},
): Promise<string> {
  const { status, stdout, stderr } = await runTool(scope, argv, options);
  if (status === 0) return stdout;
  throw missingToolchain(name, withoutCredentials(`\`${argv.join(" ")}\` fails: ${lastWords(stderr, 2)}`));
}

/** `setting` says where the URL is from, for the message. */
export function registryUrl(text: string, setting: string): URL {
  const url = withoutCredentials(text);
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return new URL(url);
  throw new Blocked("fetch-failed", `A build needs a registry with an HTTP or HTTPS URL, but ${setting} is "${url}".`);
}
