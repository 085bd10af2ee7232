/** A bundle with only some of its scenarios. A run of all that it has is a whole run, and can be published. */
import { canonicalJson } from "../evidence-schema/digest.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { selectScenarios } from "../evidence-schema/selection.ts";

/** `only` are the values of `--only`. The code stays whole: it is the manifest that says what is played and counted. */
export function withOnly(bytes: Buffer, only: readonly string[]): Buffer {
  const bundle = parseBundle(bytes);
  const all = bundle.manifest.scenarios;
  const ids = selectScenarios(
    all.map(({ id }) => id),
    only,
  );
  if (ids.length === all.length) return bytes;
  const scenarios = all.filter(({ id }) => ids.includes(id));
  return Buffer.from(canonicalJson({ ...bundle, manifest: { ...bundle.manifest, scenarios } }));
}
