import { existsSync, realpathSync } from "node:fs";
import type { Command } from "@commander-js/extra-typings";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { type ApproveRequest, CURRENT_APPROVAL, propose } from "../../owner/approve.ts";
import { renderReview } from "../../reports/review.ts";
import { painter } from "../../reports/text.ts";
import { confirm } from "../ask.ts";
import { imageRef, path, paths, period, positive, texts } from "../flags/values.ts";
import { EXIT, print } from "../output.ts";

/** A path is made absolute, so that it stands for the same repository from any folder. */
function repository(value: string): string {
  const name = path(value);
  const isFolder = /^[./]/.test(name) && existsSync(name);
  return isFolder ? realpathSync(name) : withoutCredentials(name);
}

function images(value: string, earlier: string[] = []): string[] {
  return value === "none" ? earlier : [...earlier, imageRef(value).digest];
}

async function approve(request: ApproveRequest, asks: boolean): Promise<void> {
  const { approval, review, out, signAndStore } = await propose(request);
  process.stdout.write(renderReview(review, painter(process.stdout)));
  const scope = approval.pull ? `pull request ${approval.pull} of ${approval.repository}` : approval.repository;
  const agrees = asks ? await confirm(`Sign approval ${approval.version} for ${scope}?`) : true;
  if (!agrees) {
    print("", "Nothing was signed.");
    process.exitCode = EXIT.blocked;
    return;
  }
  const { digest } = await signAndStore();
  print(`Signed approval ${approval.version} (${digest}), valid until ${approval.notAfter}: ${out}`);
  const current = request.previous ?? CURRENT_APPROVAL;
  if (approval.pull) print(`Activate it with --approval ${out}. Once ${scope} has merged, copy it to ${current}.`);
}

export function define(command: Command): void {
  command
    .requiredOption("--key <OWNER_KEY>", "the owner's private key", path)
    .option("--out <FILE>", `where the approval goes, after the one that is there (default: ${CURRENT_APPROVAL})`, path)
    .option("--pull <NUMBER>", "approve for this pull request alone, in approval.pull-NUMBER.json", positive)
    .option("--valid-for <TIME>", "how long it holds (default: as long as the previous one did, at first 90d)", period)
    .option("--qualification <FILE>", "from `assay qualify`, for this very bundle", path, "qualification.json")
    .option("--full", "show all of the bundle in the review, with the kit and the whole manifest")
    .option("--yes", "sign without asking")
    .optionsGroup("What is approved (each carries over from the previous approval):")
    .option("--repository <NAME>", "OWNER/NAME on GitHub, a git URL, or a path", repository)
    .option("--keys <DIR>", "the folder with the controller's, provider's and judge's ROLE.pub.pem", path)
    .option("--bundle <FILE>", "from `assay pack` (at first: the built-in one)", path)
    .option("--config <FILE>", "the configuration, in YAML (at first: the defaults)", path)
    .option("--image <REF@DIGEST>", "the images whose commit label you vouch for (repeatable), or none", images)
    .option("--require <RULE_ID>", "make a rule required, so that it counts (repeatable)", texts)
    .option("--propose <RULE_ID>", "make a rule proposed, so that it does not count (repeatable)", texts)
    .option("--regressions", "let a pull request break a proposed rule, as at first")
    .option("--no-regressions", "make the gate red for a pull request that breaks a proposed rule which its base keeps")
    .option("--releases", 'post the runs of published releases too, as the check "assay package" on their tags')
    .option("--no-releases", "post no run of a published release, as at first")
    .optionsGroup("The previous approval:")
    .option("--previous <FILE>", "where it is, if not at --out", path)
    .option("--previous-bundle <FILE>", "its bundle, if this machine has not run or approved it", path)
    .option("--trust <OWNER_KEY>", "the public key that signed it, if the owner's key has changed", paths)
    .action((flags) => approve(flags, !flags.yes));
}
