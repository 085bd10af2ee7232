import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { HostPort } from "../../platform/address.ts";
import { readApproval, readBundle, readText, readTrust } from "../../platform/inputs.ts";
import { LATEST_RELEASE } from "../../service/follow.ts";
import type { GateRequest } from "../../service/gate.ts";
import { serve } from "../../service/serve.ts";
import { githubApiOption } from "../flags/connection.ts";
import {
  checkPublicAddress,
  gitLocation,
  gitRef,
  hostPort,
  httpUrl,
  nonEmpty,
  period,
  repeatable,
} from "../flags/values.ts";
import { log } from "../output.ts";

interface Options {
  readonly git: string;
  readonly follow: string;
  readonly approval: string;
  readonly trust: string[];
  readonly keys: string;
  readonly bundle?: string;
  readonly listen?: HostPort;
  readonly publicUrl?: string;
  readonly verifyHere?: boolean;
  readonly poll?: number;
  readonly gate?: boolean;
  readonly author?: string[];
  readonly githubToken?: string;
  readonly githubApi: string;
}

function author(value: string, others: string[] = []): string[] {
  if (!/^([\w-]{1,64}(\[bot\])?|@collaborators|@everyone)$/.test(value))
    throw new InvalidArgumentError("Give one login with no @, or @collaborators, or @everyone.");
  return [...others, value.toLowerCase()];
}

async function gateOf({
  gate,
  author,
  githubToken,
  githubApi: api,
  follow,
}: Options): Promise<GateRequest | undefined> {
  if (!gate && (author || githubToken)) throw new UsageError("--author and --github-token are for --gate.");
  if (!gate) return undefined;
  if (follow === LATEST_RELEASE) throw new UsageError("--gate needs a branch to follow.");
  if (!githubToken) throw new UsageError("--gate needs --github-token, to read the pull requests.");
  const token = (await readText(githubToken)).trim();
  if (!/^[\w.-]{20,}$/.test(token))
    throw new UsageError(`${githubToken} must hold one GitHub token, and nothing else.`);
  return { identity: { api, token }, authors: author ?? ["@collaborators"] };
}

export function define(command: Command, interrupt: AbortSignal): void {
  command
    .requiredOption("--git <URL_OR_PATH>", "the approved repository", gitLocation)
    .option("--follow <WHAT>", `a branch, or ${LATEST_RELEASE} for the highest tag such as v1.2.3`, gitRef, "main")
    .option("--poll <TIME>", "how often it looks for new commits (default: 5m, and 1m with --gate)", period)
    .option("--verify-here", "run the verifier on this machine, and begin each day's run without a claim")
    .option("--listen <HOST:PORT>", "where it listens (default: 127.0.0.1:8900)", hostPort)
    .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
    .optionsGroup("Pull requests:")
    .option("--gate", "run the pull requests into the followed branch, and its merge queue")
    .option("--github-token <FILE>", "the file with a token that reads pull requests and contents", nonEmpty)
    .option("--author <WHO>", "whose run unasked: a login, @collaborators (default) or @everyone (repeatable)", author)
    .addOption(githubApiOption(command))
    .optionsGroup("Approval:")
    .requiredOption("--approval <FILE>", "the first one; a later one from `assay activate` is kept", nonEmpty)
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .requiredOption("--keys <DIR>", "the folder with the roles' keys and the tokens", nonEmpty)
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store", nonEmpty)
    .action(async (options: Options) => {
      const { git, follow, listen = { host: "127.0.0.1", port: 8900 }, publicUrl } = options;
      const gate = await gateOf(options);
      const { poll = gate ? 60 : 300 } = options;
      checkPublicAddress(listen, publicUrl);
      const owners = await readTrust(options.trust);
      const approval = await readApproval(options.approval, owners);
      const bundle = options.bundle ? await readBundle(options.bundle) : undefined;
      const what = { location: git, follow, pollSeconds: poll, here: options.verifyHere ?? false };
      await serve(
        { ...what, owners, approval, bundle, keys: resolve(options.keys), listen, publicUrl, gate, say: log },
        interrupt,
      );
    });
}
