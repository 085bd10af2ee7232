import { resolve } from "node:path";
import type { Command } from "commander";
import type { HostPort } from "../evidence-schema/address.ts";
import { readApproval, readBundle, readTrust } from "../runner/inputs.ts";
import { LATEST_RELEASE } from "../runner/service/follow.ts";
import { serve } from "../runner/service/serve.ts";
import { checkPublicAddress, gitLocation, gitRef, hostPort, httpUrl, nonEmpty, period, repeatable } from "./options.ts";
import { log } from "./output.ts";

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
}

export function define(command: Command, interrupt: AbortSignal): void {
  command
    .requiredOption("--git <URL_OR_PATH>", "the approved repository", gitLocation)
    .option("--follow <WHAT>", `a branch, or ${LATEST_RELEASE} for the highest tag such as v1.2.3`, gitRef, "main")
    .option("--poll <TIME>", "how often it looks for a new commit to build ahead (default: 5m)", period)
    .option("--verify-here", "run the verifier on this machine, and begin each day's run without a claim")
    .option("--listen <HOST:PORT>", "where it listens (default: 127.0.0.1:8900)", hostPort)
    .option("--public-url <URL>", "the HTTPS proxy or tunnel that leads there", httpUrl)
    .optionsGroup("Approval:")
    .requiredOption("--approval <FILE>", "the first one; a later one from `assay activate` is kept", nonEmpty)
    .requiredOption("--trust <OWNER_KEY>", "the owner's public key (repeatable)", repeatable)
    .requiredOption("--keys <DIR>", "the folder with the roles' keys and the tokens", nonEmpty)
    .option("--bundle <FILE>", "the approved bundle, if it is not in this machine's store", nonEmpty)
    .action(async (options: Options) => {
      const { git, follow, listen = { host: "127.0.0.1", port: 8900 }, publicUrl, poll = 300 } = options;
      checkPublicAddress(listen, publicUrl);
      const owners = await readTrust(options.trust);
      const approval = await readApproval(options.approval, owners);
      const bundle = options.bundle ? await readBundle(options.bundle) : undefined;
      const what = { location: git, follow, pollSeconds: poll, here: options.verifyHere ?? false };
      await serve(
        { ...what, owners, approval, bundle, keys: resolve(options.keys), listen, publicUrl, say: log },
        interrupt,
      );
    });
}
