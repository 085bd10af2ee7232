import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { readApproval, readBundle, readText, readTrust } from "../../platform/inputs.ts";
import { LATEST_RELEASE } from "../../service/follow.ts";
import type { GateRequest } from "../../service/gate.ts";
import { serve } from "../../service/serve.ts";
import { APPROVED_BUNDLE_FLAG, TRUST_FLAG } from "../flags/approval.ts";
import { checkPublicAddress, GITHUB_API_FLAG } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { gitLocation, gitRef, hostPort, httpUrl, path, period } from "../flags/values.ts";
import { log } from "../output.ts";

function author(value: string, others: string[] = []): string[] {
  if (!/^([\w-]{1,64}(\[bot\])?|@collaborators|@everyone)$/.test(value))
    throw new InvalidArgumentError("Give one login with no @, or @collaborators, or @everyone.");
  return [...others, value.toLowerCase()];
}

const FLAGS = withFlags(new Command(), TRUST_FLAG, APPROVED_BUNDLE_FLAG, GITHUB_API_FLAG)
  .requiredOption("--git <URL_OR_PATH>", "the approved repository", gitLocation)
  .requiredOption("--approval <FILE>", "the first approval; a later one from `assay activate` is kept", path)
  .requiredOption("--keys <DIR>", "the folder with the roles' keys and the tokens", path)
  .option("--follow <WHAT>", `a branch, or ${LATEST_RELEASE} for the highest tag such as v1.2.3`, gitRef, "main")
  .option("--poll <TIME>", "how often it looks for new commits (default: 5m, and 1m with --gate)", period)
  .option("--verify-here", "play the scenarios from this machine, and begin each day's run unasked")
  .option("--listen <HOST:PORT>", "where it listens (default: 127.0.0.1:8900)", hostPort)
  .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
  .optionsGroup("GitHub:")
  .option("--gate", "test the pull requests into the followed branch, and its merge queue")
  .option("--github-token <FILE>", "the file with a token that reads pull requests and contents", path)
  .option(
    "--author <WHO>",
    "whose changes run unasked: a login, @collaborators (default) or @everyone (repeatable)",
    author,
  );

async function gateOf(flags: FlagsOf<typeof FLAGS>): Promise<GateRequest | undefined> {
  const { gate, author, githubToken, githubApi: api, follow } = flags;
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
  withFlags(command, FLAGS).action(async (flags) => {
    const { follow, listen = { host: "127.0.0.1", port: 8900 }, publicUrl } = flags;
    const gate = await gateOf(flags);
    checkPublicAddress(listen, publicUrl);
    const owners = await readTrust(flags.trust);
    const request = {
      location: flags.git,
      follow,
      pollSeconds: flags.poll ?? (gate ? 60 : 300),
      here: flags.verifyHere ?? false,
      owners,
      approval: await readApproval(flags.approval, owners),
      bundle: flags.bundle ? await readBundle(flags.bundle) : undefined,
      keys: resolve(flags.keys),
      listen,
      publicUrl,
      gate,
      say: log,
    };
    await serve(request, interrupt);
  });
}
