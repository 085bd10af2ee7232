/** The keys, the tokens and the first approval. Once there is an approval, none of them is made again. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { repositoryKey } from "../../evidence-schema/repository.ts";
import type { Approval } from "../../evidence-schema/statements.ts";
import { type Proposal, propose } from "../../owner/approve.ts";
import { writeKeys } from "../../owner/keygen.ts";
import { readQualification } from "../../owner/qualification.ts";
import { withOnly } from "../../owner/subset.ts";
import { approvedBundle, builtInBundle } from "../../platform/bundle-store.ts";
import { keyFiles, readApproval, readBundle, readTrust, tokenFile } from "../../platform/inputs.ts";
import { built } from "../../platform/places.ts";
import { TOKEN_KINDS } from "../../service/api/formats.ts";
import { BESIDE, type SettingsFile } from "../../service/api/settings-file.ts";
import type { Layout } from "./layout.ts";

const ROLES = ["controller", "provider", "judge"];
const QUALIFICATION = "qualification.json";

/** Each is the value of the flag with its name. */
export interface Terms {
  readonly repository?: string | undefined;
  readonly bundle?: string | undefined;
  readonly only?: readonly string[] | undefined;
  readonly qualification?: string | undefined;
  readonly config?: string | undefined;
}

export interface Dialogue {
  say(text: string): void;
  /** Shows the review, and gives whether the owner agrees. */
  agreesTo(proposal: Proposal): Promise<boolean>;
}

export async function bundleOf({ bundle, only = [] }: Terms): Promise<Buffer> {
  return withOnly(bundle ? await readBundle(bundle) : builtInBundle(), only);
}

/** It runs the bundle's code. So it is a process of its own, and comes before the owner's key is made. */
async function qualify(
  layout: Layout,
  bundle: Buffer,
  { qualification, config }: Terms,
  { say }: Dialogue,
): Promise<void> {
  if (qualification) {
    layout.write("owner", QUALIFICATION, JSON.stringify(await readQualification(qualification, bundle)));
    return;
  }
  const out = layout.path("owner", QUALIFICATION);
  if (await readQualification(out, bundle).catch(() => undefined)) return;
  say("Proving that each rule passes a good server and fails a broken one. For the whole contract, that takes long.");
  const flags = [
    "--bundle",
    layout.path("owner", BESIDE.bundle),
    "--out",
    out,
    ...(config ? ["--config", config] : []),
  ];
  const child = spawn(process.execPath, [built("bin/assay.js"), "qualify", ...flags], { stdio: ["ignore", 2, 2] });
  const [status] = await once(child, "close");
  if (status !== 0) throw new Blocked("unqualified", "`assay qualify` has not proven every rule, as its output says.");
}

async function makeKeys(layout: Layout, { shape }: SettingsFile): Promise<void> {
  const lacks = (name: string): boolean => !layout.has("controller", name);
  const roles = ROLES.filter((role) => lacks(keyFiles(BESIDE.keys, role).secret));
  const tokens = shape === "host" ? TOKEN_KINDS.filter((kind) => lacks(tokenFile(BESIDE.keys, kind))) : [];
  await writeKeys(layout.path("controller", BESIDE.keys), roles, tokens);
  if (!layout.has("owner", BESIDE.trust)) await writeKeys(layout.path("owner", BESIDE.keys), ["owner"], []);
  layout.copy("controller", "owner", ...ROLES.map((role) => keyFiles(BESIDE.keys, role).public));
  if (shape !== "host") return;
  for (const [kind, holder] of [
    ["operator", "owner"],
    ["viewer", "owner"],
    ["publisher", "publisher"],
  ] as const) {
    const name = tokenFile(BESIDE.keys, kind);
    layout.keepSecret(holder, name, readFileSync(layout.path("controller", name), "utf8"));
  }
}

/** Undefined before the first set-up has been signed. Throws if the terms that are given now are other ones. */
export async function earlierApproval(layout: Layout, terms: Terms): Promise<Approval | undefined> {
  if (!layout.has("owner", BESIDE.approval)) return undefined;
  const owners = await readTrust([layout.path("owner", BESIDE.trust)]);
  const { predicate } = await readApproval(layout.path("owner", BESIDE.approval), owners);
  const namesBundle = terms.bundle !== undefined || terms.only !== undefined;
  const isOtherBundle = namesBundle && sha256(await bundleOf(terms)) !== predicate.bundle;
  const isOtherRepository =
    terms.repository !== undefined && repositoryKey(terms.repository) !== repositoryKey(predicate.repository ?? "");
  if (isOtherBundle || isOtherRepository) {
    const what = isOtherBundle ? "other scenarios" : "another repository";
    throw new UsageError(
      `${layout.path("owner", BESIDE.approval)} is for ${what}. Change it with \`assay approve\` in that folder.`,
    );
  }
  return predicate;
}

/** Undefined if the owner does not agree. */
export async function firstApproval(
  layout: Layout,
  settings: SettingsFile,
  terms: Terms,
  dialogue: Dialogue,
): Promise<Approval | undefined> {
  const bundle = await bundleOf(terms);
  layout.write("owner", BESIDE.bundle, bundle);
  await qualify(layout, bundle, terms, dialogue);
  await makeKeys(layout, settings);
  const keys = layout.path("owner", BESIDE.keys);
  const proposal = await propose({
    key: keyFiles(keys, "owner").secret,
    keys,
    repository: terms.repository,
    config: terms.config,
    bundle: layout.path("owner", BESIDE.bundle),
    qualification: layout.path("owner", QUALIFICATION),
    out: layout.path("owner", BESIDE.approval),
  });
  if (!(await dialogue.agreesTo(proposal))) return undefined;
  return (await proposal.signAndStore()).predicate;
}

/** The owner may have packed a later bundle, and not yet have approved it. */
export async function bundleOfApproval(layout: Layout, { bundle: digest }: Approval): Promise<Buffer> {
  const packed = await readBundle(layout.path("owner", BESIDE.bundle));
  return sha256(packed) === digest ? packed : approvedBundle(digest, undefined);
}
