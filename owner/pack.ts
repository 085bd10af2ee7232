/** Makes a bundle of a contract's source. This runs the contract's code, so it is never done beside the owner's key. */
import { dirname, relative } from "node:path";
import { build } from "esbuild";
import { EXPORTS, evaluate } from "../contracts/kit/host.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { Bundle } from "../evidence-schema/manifest.ts";

/** The same source gives the same bytes anywhere: the bundler's version is pinned, and paths are relative to `root`. */
export async function pack(entry: string, root = dirname(entry)): Promise<Buffer> {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`./${relative(root, entry)}`],
    bundle: true,
    format: "iife",
    globalName: EXPORTS,
    platform: "neutral",
    target: "es2023",
    tsconfigRaw: {},
    write: false,
    logLevel: "silent",
  });
  const code = outputFiles.map(({ text }) => text).join("");
  const bundle = Bundle.parse({ format: "assay.bundle/1", kit: 1, manifest: evaluate(code).manifest, code });
  return Buffer.from(canonicalJson(bundle));
}
