/** A contract's folder: its bundle, and the reference server beside it. */
import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { packWithSource } from "../../owner/pack.ts";
import { replaceFile } from "../../platform/files.ts";
import { built, cache } from "../../platform/places.ts";
import { checkIsContract, type Warn } from "./recognise.ts";

/** A program for Node, as one file. */
export const ONE_FILE = {
  bundle: true,
  platform: "node",
  format: "esm",
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
} satisfies BuildOptions;

export async function packFolder(folder: string, warn: Warn = () => {}): Promise<Buffer> {
  checkIsContract(folder);
  const { bundle, warnings } = await packWithSource(folder).catch((error: unknown) => {
    throw new UsageError(`${folder} cannot be packed:\n${messageOf(error)}`);
  });
  for (const warning of warnings) warn(`Warning: ${warning}`);
  return bundle;
}

/** Gives the folder with its `main.mjs`. It can import what assay depends on, such as `ws`, so it needs no install. */
export async function referenceOf(folder: string): Promise<string> {
  const { outputFiles } = await build({
    ...ONE_FILE,
    entryPoints: [resolve(folder, "reference/main.ts")],
    nodePaths: [built("../node_modules"), built("../..")],
    write: false,
    logLevel: "silent",
  }).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });
  const code = outputFiles.map(({ text }) => text).join("");
  const place = join(cache(), "references", sha256(code));
  mkdirSync(place, { recursive: true });
  replaceFile(join(place, "main.mjs"), code);
  return place;
}
