/** Makes a bundle of a contract's source. */
import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "esbuild";
import * as z from "zod";
import { BUNDLE_FILE, bundlePlacesIn, placesInStack } from "../contracts/kit/places.ts";
import { EXPORTS } from "../contracts/kit/program.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { Bundle } from "../evidence-schema/manifest.ts";
import { unknownLabels } from "./labels.ts";
import { manifestMistakes, sharedPeers, unrepeatableUses } from "./mistakes.ts";
import { type FindSource, isOwnFile, sourceFinder } from "./source-places.ts";
import { nearMisses, typos } from "./typos.ts";
import { rulesWithoutWrongCase, unrealWrongCases } from "./wrong-cases.ts";

const PERMISSIONS = process.allowedNodeEnvironmentFlags.has("--permission")
  ? "--permission"
  : "--experimental-permission";

/**
 * Prints the manifest of the bundle on standard input.
 * The bundle runs in a context that has no object of Node, and no `eval`.
 */
const READER = `
  let code = "";
  process.stdin.setEncoding("utf8").on("data", (text) => (code += text)).on("end", () => {
    const options = { contextCodeGeneration: { strings: false, wasm: false }, filename: "${BUNDLE_FILE}" };
    const script = code + ";JSON.stringify(globalThis.${EXPORTS}?.default?.manifest ?? null)";
    console.log(String(require("node:vm").runInNewContext(script, Object.create(null), options)));
  });`;

/** The message begins with the place in the source at which the code threw, if the error's stack shows that place. */
function loadFailure(stderr: string, findSource: FindSource): string {
  const error = /^\w*Error\b.*/m.exec(stderr)?.[0] ?? "it did not finish";
  const message = `its code does not load: ${error}`;
  const place = findSource(bundlePlacesIn(placesInStack(stderr)));
  return place ? `${place}: ${message}` : message;
}

/**
 * The manifest is what the contract's code says of itself, and nobody has approved that code yet.
 * So the code runs in a process that has no environment, and may neither read a file nor start a process.
 */
function manifestOf(code: string, findSource: FindSource): unknown {
  const args = [PERMISSIONS, "--no-warnings", "--disallow-code-generation-from-strings", "--eval", READER];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    input: code,
    env: {},
    encoding: "utf8",
    timeout: 20_000,
    maxBuffer: 2 ** 24,
  });
  if (status !== 0) throw new Error(loadFailure(stderr, findSource));
  if (stdout.trim() === "null") throw new Error("index.ts must have `export default contract({ … })`");
  return JSON.parse(stdout);
}

const KIT = fileURLToPath(new URL("../contracts/kit", import.meta.url));

/**
 * Resolves `assay/kit` to this installation's kit.
 * The bundle names the kit's files without their folder, so its digest is the same anywhere.
 */
const kit: Plugin = {
  name: "kit",
  setup(bundler) {
    bundler.onResolve({ filter: /^assay\/kit$/ }, () => ({ path: "index.js", namespace: "kit" }));
    bundler.onResolve({ filter: /./, namespace: "kit" }, ({ path }) => ({ path: basename(path), namespace: "kit" }));
    bundler.onLoad({ filter: /./, namespace: "kit" }, ({ path }) => ({ contents: readFileSync(join(KIT, path)) }));
  },
};

function isInside(folder: string, path: string): boolean {
  return !relative(folder, path).startsWith("..");
}

/** An import must not carry some other file of this machine, such as a key, into the bundle. */
function confine(root: string): Plugin {
  const mayImport = (path: string): boolean => {
    if (path.endsWith(".json")) return isInside(root, path);
    return path.endsWith(".ts") && (isInside(root, path) || isInside(resolve(root, "../kit"), path));
  };
  return {
    name: "confine",
    setup: (bundler) =>
      bundler.onLoad({ filter: /./, namespace: "file" }, ({ path }) => {
        const text = `${path} is no .ts file of the contract or of the kit beside it, and no .json file of the contract`;
        return mayImport(path) ? undefined : { errors: [{ text }] };
      }),
  };
}

interface Compiled {
  readonly code: string;
  /** The source map. It is no part of the bundle, so a comment in the source does not change the bundle's digest. */
  readonly map: string;
  readonly inputs: string[];
}

/**
 * The same source gives the same bytes anywhere: the bundler's version is pinned, no settings are looked up, and paths
 * are relative.
 */
export async function compile(root: string, entry: string): Promise<Compiled> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    format: "iife",
    globalName: EXPORTS,
    platform: "neutral",
    target: "es2023",
    tsconfigRaw: {},
    plugins: [kit, confine(root)],
    outfile: BUNDLE_FILE,
    sourcemap: "external",
    sourcesContent: false,
    metafile: true,
    write: false,
    logLevel: "silent",
  });
  const output = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  return { code: output(".js"), map: output(".map"), inputs: Object.keys(metafile.inputs) };
}

const Declared = z.object({ kit: z.literal([1, 2], "must be 2, or be left out").default(1) });

export interface Packed {
  readonly bundle: Buffer;
  /** The mistakes in the source that do not keep the contract from running, each with its place. */
  readonly warnings: readonly string[];
  readonly findSource: FindSource;
}

/** `folder` has an `index.ts`, which imports `assay/kit` or the kit beside it. */
export async function packWithSource(folder: string): Promise<Packed> {
  const root = realpathSync(folder);
  const { code, map, inputs } = await compile(root, "./index.ts");
  const findSource = sourceFinder(folder, map);
  // The bundler lists the entry file last.
  const ownCode = inputs.filter((path) => isOwnFile(path) && path.endsWith(".ts")).reverse();
  const sources = new Map(ownCode.map((path) => [join(folder, path), readFileSync(join(root, path), "utf8")]));
  refuse(unrepeatableUses(sources));

  const manifest = manifestOf(code, findSource);
  const unknownNames = typos(sources, manifest);
  const malformed = manifestMistakes(sources, manifest);
  // A mistyped key may be the reason why a field is missing.
  if (malformed.length > 0) refuse([...malformed, ...unknownNames]);
  const bundle = Bundle.parse({ format: "assay.bundle/1", kit: Declared.parse(manifest).kit, manifest, code });

  // A kit beside the contract may have helpers of its own, which make labels that `sources` does not show.
  const hasKitBeside = inputs.some((path) => path.startsWith(".."));
  // A contract for version 1 of the kit may have run with such mistakes, and must go on running.
  const unreal = [
    ...unknownNames,
    ...(hasKitBeside ? [] : unknownLabels(sources, bundle.manifest)),
    ...unrealWrongCases(root, sources, bundle.manifest),
    ...sharedPeers(sources, bundle.manifest),
  ];
  if (bundle.kit > 1) refuse(unreal);

  const warnings = [...unreal, ...nearMisses(sources, manifest), ...rulesWithoutWrongCase(sources, bundle.manifest)];
  return { bundle: Buffer.from(canonicalJson(bundle)), warnings, findSource };
}

/** As `packWithSource`, but a warning is an error too. */
export async function pack(folder: string): Promise<Buffer> {
  const { bundle, warnings } = await packWithSource(folder);
  refuse(warnings);
  return bundle;
}

function refuse(mistakes: readonly string[]): void {
  if (mistakes.length > 0) throw new Error(mistakes.join("\n"));
}
