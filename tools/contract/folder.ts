/** A contract's folder: its bundle, and the reference server beside it. */
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { pack } from "../../owner/pack.ts";
import { replaceFile } from "../../platform/files.ts";
import { built, cache } from "../../platform/places.ts";

/** A program for Node, as one file. */
export const ONE_FILE = {
  bundle: true,
  platform: "node",
  format: "esm",
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
} satisfies BuildOptions;

export async function packFolder(folder: string): Promise<Buffer> {
  if (!existsSync(join(folder, "index.ts")))
    throw new UsageError(`${folder} is no contract: it has no index.ts. \`assay init\` makes one.`);
  return pack(folder).catch((error: unknown) => {
    throw new UsageError(`${folder} cannot be packed:\n${messageOf(error)}`);
  });
}

/** Gives the folder with its `main.mjs`. It can import what assay depends on, such as `ws`, so it needs no install. */
export async function referenceOf(folder: string): Promise<string> {
  const main = join(folder, "reference/main.ts");
  if (!existsSync(main)) throw new UsageError(`There is no ${main}. Write that server, or name a candidate.`);
  const { outputFiles } = await build({
    ...ONE_FILE,
    entryPoints: [resolve(main)],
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
