/** The owner's way from files to a signed approval. None of the bundle's code runs, since this process has the owner's key. */
import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { UsageError } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { publicPem } from "../evidence-schema/keys.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { checkSettings } from "../evidence-schema/settings.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { approvedBundle, builtInBundle, storeBundle } from "../platform/bundle-store.ts";
import { readConfiguration } from "../platform/configuration-file.ts";
import { replaceFile } from "../platform/files.ts";
import { keyFiles, readApproval, readBundle, readPublicKey, readTrust } from "../platform/inputs.ts";
import { readPrivateKey } from "../platform/key-file.ts";
import { signApproval } from "./approval.ts";
import { draft } from "./draft.ts";
import { readQualification } from "./qualification.ts";
import { review } from "./review.ts";
import type { Section } from "./source-review.ts";

export const CURRENT_APPROVAL = "approval.json";

/** Each is the value of the flag with its name. */
export interface ApproveRequest {
  readonly key: string;
  readonly qualification: string;
  readonly out?: string;
  readonly pull?: number;
  readonly image?: readonly string[];
  readonly bundle?: string;
  readonly config?: string;
  readonly repository?: string;
  readonly keys?: string;
  readonly require?: readonly string[];
  readonly propose?: readonly string[];
  /** False with `--no-regressions`. */
  readonly regressions?: boolean;
  readonly releases?: boolean;
  readonly validFor?: number;
  readonly previous?: string;
  readonly previousBundle?: string;
  readonly trust?: readonly string[];
  readonly full?: boolean;
}

/** An approval that has been checked, and waits for the owner's yes. */
export interface Proposal {
  readonly approval: Approval;
  readonly review: readonly Section[];
  /** The file that it goes to. */
  readonly out: string;
  signAndStore(): Promise<Signed<Approval>>;
}

async function readRoleKeys(folder: string, owner: KeyObject): Promise<Approval["keys"]> {
  const read = async (role: string): Promise<string> => {
    const pem = publicPem(await readPublicKey(keyFiles(folder, role).public, "key-unusable"));
    if (pem === publicPem(owner)) throw new UsageError(`The ${role} must not have the owner's key.`);
    return pem;
  };
  return { controller: await read("controller"), provider: await read("provider"), judge: await read("judge") };
}

/** `replaced` is the approval at `out`. `previous` is the one that the new approval follows, most often the same. */
async function readEarlier(
  request: ApproveRequest,
  out: string,
  owner: KeyObject,
): Promise<Record<"replaced" | "previous", Signed<Approval> | undefined>> {
  const { pull } = request;
  const owners = [createPublicKey(owner), ...(await readTrust(request.trust ?? []))];
  const replaced = existsSync(out) ? await readApproval(out, owners) : undefined;
  if (pull && replaced && replaced.predicate.pull !== pull)
    throw new UsageError(`${out} is not for pull request ${pull}, and a successor must not take its place.`);
  const previousFile = request.previous ?? (pull ? CURRENT_APPROVAL : undefined);
  return { replaced, previous: previousFile ? await readApproval(previousFile, owners) : replaced };
}

/** The previous approval's bundle was qualified. But to stop requiring a rule, the owner must see which faults then pass. */
function needsQualification(before: Approval, after: Approval): boolean {
  const isDemoted = (id: string): boolean => before.rules[id] === "required" && after.rules[id] !== "required";
  return before.bundle !== after.bundle || Object.keys(before.rules).some(isDemoted);
}

export async function propose(request: ApproveRequest): Promise<Proposal> {
  const { pull, out = pull ? `approval.pull-${pull}.json` : CURRENT_APPROVAL } = request;
  if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the approval.`);
  const owner = await readPrivateKey(request.key);
  const { replaced, previous } = await readEarlier(request, out, owner);
  const givenPreviousBundle = request.previousBundle ? await readBundle(request.previousBundle) : undefined;
  const previousBundle = previous && approvedBundle(previous.predicate.bundle, givenPreviousBundle);
  const bundle = request.bundle ? await readBundle(request.bundle) : (previousBundle ?? builtInBundle());

  const approval = draft({
    bundle,
    previous,
    pull,
    configuration: request.config ? await readConfiguration(request.config) : undefined,
    repository: request.repository,
    keys: request.keys ? await readRoleKeys(request.keys, owner) : undefined,
    require: request.require ?? [],
    propose: request.propose ?? [],
    seconds: request.validFor,
    noRegressions: request.regressions === undefined ? undefined : !request.regressions,
    releases: request.releases,
    images: request.image,
  });
  const after = { approval, bundle: parseBundle(bundle) };
  checkSettings(Configuration.parse(approval.settings), after.bundle.manifest);
  const isQualified = previous !== undefined && !needsQualification(previous.predicate, approval);
  const qualification = isQualified ? undefined : await readQualification(request.qualification, bundle);
  const before = previous && previousBundle && { approval: previous.predicate, bundle: parseBundle(previousBundle) };

  return {
    approval,
    out,
    review: await review(before, after, qualification, { full: request.full ?? false }),
    async signAndStore() {
      const signed = await signApproval(approval, owner);
      storeBundle(bundle);
      // The approval that is replaced stays beside the new one.
      if (replaced) replaceFile(`${out}.v${replaced.predicate.version}`, readFileSync(out));
      replaceFile(out, signed.envelope);
      return signed;
    },
  };
}
