import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Command } from "commander";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import { signApproval } from "../../owner/approval.ts";
import { draft } from "../../owner/draft.ts";
import { review } from "../../owner/review.ts";
import { approvedBundle, builtInBundle, storeBundle } from "../../platform/bundle-store.ts";
import { readConfiguration } from "../../platform/configuration-file.ts";
import { replaceFile } from "../../platform/files.ts";
import {
  keyFiles,
  readApproval,
  readBundle,
  readPublicKey,
  readQualification,
  readTrust,
} from "../../platform/inputs.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import { renderReview } from "../../reports/review.ts";
import { painter } from "../../reports/text.ts";
import { imageRef, nonEmpty, period, positive, repeatable } from "../flags/values.ts";
import { EXIT, print } from "../output.ts";

interface Options {
  readonly key: string;
  readonly out?: string;
  readonly pull?: number;
  readonly image?: string[];
  readonly bundle?: string;
  readonly qualification: string;
  readonly config?: string;
  readonly repository?: string;
  readonly keys?: string;
  readonly require?: string[];
  readonly propose?: string[];
  readonly validFor?: number;
  readonly previous?: string;
  readonly previousBundle?: string;
  readonly trust?: string[];
  readonly yes?: boolean;
  readonly full?: boolean;
}

const CURRENT = "approval.json";

/** A path stands for itself from any folder. */
function repository(value: string): string {
  return /^[./]/.test(value) && existsSync(value) ? realpathSync(value) : withoutCredentials(nonEmpty(value));
}

function images(value: string, others: string[] = []): string[] {
  return value === "none" ? others : [...others, imageRef(value).digest];
}

async function roleKeys(folder: string, owner: KeyObject): Promise<Approval["keys"]> {
  const read = async (role: string): Promise<string> => {
    const pem = publicPem(await readPublicKey(keyFiles(folder, role).public, "key-unusable"));
    if (pem === publicPem(owner)) throw new UsageError(`The ${role} must not have the owner's key.`);
    return pem;
  };
  return { controller: await read("controller"), provider: await read("provider"), judge: await read("judge") };
}

async function confirmed(question: string): Promise<boolean> {
  process.stdout.write(`${question} [y/N] `);
  for await (const line of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(line.trim());
  return false;
}

/** The approval that is replaced stays beside the new one. */
function store(out: string, signed: Signed<Approval>, replaced: Signed<Approval> | undefined): void {
  if (replaced) replaceFile(`${out}.v${replaced.predicate.version}`, readFileSync(out));
  replaceFile(out, signed.envelope);
}

async function approve(options: Options): Promise<void> {
  const { pull, config, keys, require = [], propose = [], validFor: seconds } = options;
  const { out = pull ? `approval.pull-${pull}.json` : CURRENT } = options;
  if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the approval.`);
  const owner = await readPrivateKey(options.key);
  const owners = [createPublicKey(owner), ...(await readTrust(options.trust ?? []))];
  const replaced = existsSync(out) ? await readApproval(out, owners) : undefined;
  if (pull && replaced && replaced.predicate.pull !== pull)
    throw new UsageError(`${out} is not for pull request ${pull}, and a successor must not take its place.`);
  const from = options.previous ?? (pull && CURRENT);
  const previous = from ? await readApproval(from, owners) : replaced;
  const given = options.previousBundle ? await readBundle(options.previousBundle) : undefined;
  const earlier = previous && { approval: previous.predicate, bytes: approvedBundle(previous.predicate.bundle, given) };
  const bundle = options.bundle ? await readBundle(options.bundle) : (earlier?.bytes ?? builtInBundle());
  const configuration = config ? await readConfiguration(config) : undefined;
  const pinned = { repository: options.repository, keys: keys ? await roleKeys(keys, owner) : undefined };
  const approval = draft({
    bundle,
    previous,
    configuration,
    ...pinned,
    require,
    propose,
    seconds,
    pull,
    images: options.image,
  });

  checkSettings(Configuration.parse(approval.settings), parseBundle(bundle).manifest);
  const qualification = await readQualification(options.qualification, bundle);

  const before = earlier && { approval: earlier.approval, bundle: parseBundle(earlier.bytes) };
  process.stdout.write(
    renderReview(
      await review(before, { approval, bundle: parseBundle(bundle) }, qualification, { full: options.full === true }),
      painter(process.stdout),
    ),
  );
  const scope = `${pull ? `pull request ${pull} of ` : ""}${approval.repository}`;
  if (!options.yes && !(await confirmed(`Sign approval ${approval.version} for ${scope}?`))) {
    print("", "Nothing was signed.");
    process.exitCode = EXIT.blocked;
    return;
  }
  const signed = await signApproval(approval, owner);
  storeBundle(bundle);
  store(out, signed, replaced);
  print(`Signed approval ${approval.version} (${signed.digest}), valid until ${approval.notAfter}: ${out}`);
  if (pull) print(`Activate it with --approval ${out}. Once ${scope} has merged, copy it to ${from}.`);
}

export function define(command: Command): void {
  command
    .requiredOption("--key <OWNER_KEY>", "the owner's private key", nonEmpty)
    .option(
      "--out <FILE>",
      `where the approval goes; one that is there is the previous one (default: ${CURRENT})`,
      nonEmpty,
    )
    .option("--pull <NUMBER>", "a successor for this pull request, in approval.pull-NUMBER.json", positive)
    .option("--valid-for <TIME>", "how long it holds (default: as long as the previous one did, at first 90d)", period)
    .option("--qualification <FILE>", "from `assay qualify`, for this very bundle", nonEmpty, "qualification.json")
    .option("--full", "show all of the bundle in the review, with the kit and the whole manifest")
    .option("--yes", "sign without asking")
    .optionsGroup("What is approved (each carries over from the previous approval):")
    .option("--repository <NAME>", "OWNER/NAME on GitHub, a git URL, or a path", repository)
    .option("--keys <DIR>", "the folder with the controller's, provider's and judge's ROLE.pub.pem", nonEmpty)
    .option("--bundle <FILE>", "from `assay pack` (at first: the built-in one)", nonEmpty)
    .option("--config <FILE>", "the configuration, in YAML (at first: the defaults)", nonEmpty)
    .option("--image <REF@DIGEST>", "the images whose commit label you vouch for (repeatable), or none", images)
    .option("--require <RULE_ID>", "make a rule required (repeatable)", repeatable)
    .option("--propose <RULE_ID>", "make a rule proposed, so that it does not count (repeatable)", repeatable)
    .optionsGroup("The previous approval:")
    .option("--previous <FILE>", "where it is, if not at --out", nonEmpty)
    .option("--previous-bundle <FILE>", "its bundle, if that is not in this machine's store", nonEmpty)
    .option("--trust <OWNER_KEY>", "the public key that signed it, if the owner's key has changed", repeatable)
    .action(approve);
}
