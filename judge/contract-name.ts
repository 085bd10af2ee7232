/** Says which contract a verdict is about. This reads the approved bundle's manifest, and runs none of its code. */
import { sha256 } from "../evidence-schema/digest.ts";
import { packageOf } from "../evidence-schema/launch.ts";
import { type Manifest, parseBundle } from "../evidence-schema/manifest.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import type { Chain } from "./chain.ts";
import type { JudgeOptions } from "./options.ts";

function approvedManifest(digest: string, options: JudgeOptions): Manifest | undefined {
  try {
    const bytes = options.bundle(digest);
    return bytes && sha256(bytes) === digest ? parseBundle(bytes).manifest : undefined;
  } catch {
    // The step that applies the rules reports a bundle that cannot be read.
    return undefined;
  }
}

export function nameContract(
  { approval, binding }: Chain,
  options: JudgeOptions,
): Pick<Verdict, "contract" | "package"> {
  const manifest = approval && approvedManifest(approval.predicate.bundle, options);
  if (!manifest) return {};
  const { name, version, launch } = manifest;
  const contract = { name, version };
  if (binding?.predicate.candidate.kind !== "release") return { contract };
  return { contract, package: packageOf(launch) };
}
