/** Previews the contract in a folder on the evidence that a user names by its path. */
import type { KeyObject } from "node:crypto";
import { bundlePlacesIn } from "../../contracts/kit/places.ts";
import { Blocked, causeOf, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { blockedPreview, type Preview } from "../../evidence-schema/preview.ts";
import { readEvidence } from "../../evidence-schema/read.ts";
import { shardsIn } from "../../evidence-schema/shards.ts";
import { readTrust } from "../../platform/inputs.ts";
import type { Warn } from "../contract/recognise.ts";
import { sourcePlacer } from "../contract/source-places.ts";
import { askForPreview } from "./judge-process.ts";
import { throwAwayKeyOf } from "./paths.ts";
import type { PreviewOptions } from "./preview.ts";

const ONE_RUN_ONLY = "--contract takes the evidence of one run, or of one shard. Preview each shard by itself.";

/** Each is the value of the flag with its name. */
interface Named extends Omit<PreviewOptions, "owners"> {
  readonly trust?: readonly string[] | undefined;
}

export interface Previewed {
  readonly preview: Preview;
  readonly evidence: Evidence;
}

async function ownersOf(evidence: Evidence, path: string, trust: readonly string[]): Promise<KeyObject[]> {
  if (trust.length > 0) return readTrust(trust);
  const key = await throwAwayKeyOf(evidence, path);
  if (key) return [key];
  const advice = "If the run was self-approved, name its owner.pub.pem with --trust.";
  throw new UsageError(
    `--contract is for self-approved runs, and ${path} has no throw-away key of such a run. ${advice}`,
  );
}

async function withSourcePlaces(preview: Preview, folder: string, draft: Buffer): Promise<Preview> {
  const shown = structuredClone(preview);
  const blockedRules = shown.previewed.flatMap(({ rules }) => rules).filter(({ result }) => result === "blocked");
  const all: { reason?: string | undefined }[] = [...shown.blockers, ...shown.needNewRun, ...blockedRules];
  const withPlaces = all.filter(({ reason = "" }) => bundlePlacesIn(reason).length > 0);
  if (withPlaces.length === 0) return preview;
  const reword = await sourcePlacer(folder, sha256(draft));
  for (const each of withPlaces) each.reason = reword(each.reason ?? "");
  return shown;
}

/** Trouble that would block a verdict gives a blocked preview, so that the caller never has a verdict to show. */
export async function previewPaths(
  paths: readonly string[],
  folder: string,
  { trust = [], only, require }: Named,
  warn: Warn,
): Promise<Previewed> {
  const [path] = paths;
  if (path === undefined || paths.length > 1) throw new UsageError(ONE_RUN_ONLY);
  try {
    const evidence = await readEvidence(path);
    if (shardsIn(evidence).length > 0) throw new UsageError(ONE_RUN_ONLY);
    const owners = await ownersOf(evidence, path, trust);
    // The bundler is loaded only for a preview.
    const { packFolder } = await import("../contract/folder.ts");
    const draft = await packFolder(folder, warn);
    const preview = await askForPreview(evidence, draft, { owners, only, require });
    return { preview: await withSourcePlaces(preview, folder, draft), evidence };
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    return { preview: blockedPreview(causeOf(error)), evidence: new Map() };
  }
}
