/** Makes a bundle of a contract's source. */
import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin } from "esbuild";
import { EXPORTS } from "../contracts/kit/program.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { Bundle } from "../evidence-schema/manifest.ts";
import { unknownLabels } from "./labels.ts";
import { manifestMistakes, unrepeatableUses } from "./mistakes.ts";
import { linesWhere, type Sources } from "./sources.ts";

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
    const options = { contextCodeGeneration: { strings: false, wasm: false }, filename: "bundle.js" };
    const script = code + ";JSON.stringify(globalThis.${EXPORTS}?.default?.manifest ?? null)";
    console.log(String(require("node:vm").runInNewContext(script, Object.create(null), options)));
  });`;

/** If the error is about an unknown name, the message begins with the first place where that name is used. */
function loadFailure(stderr: string, sources: Sources): string {
  const error = /^\w*Error\b.*/m.exec(stderr)?.[0] ?? "it did not finish";
  const message = `its code does not load: ${error}`;
  const name = /(\w+) is not (defined|a function)/.exec(error)?.[1];
  if (!name) return message;
  const [place] = linesWhere(sources, (line) => new RegExp(`\\b${name}\\b`).test(line));
  return place ? `${place}: ${message}` : message;
}

/**
 * The manifest is what the contract's code says of itself, and nobody has approved that code yet.
 * So the code runs in a process that has no environment, and may neither read a file nor start a process.
 */
function manifestOf(code: string, sources: Sources): unknown {
  const args = [PERMISSIONS, "--no-warnings", "--disallow-code-generation-from-strings", "--eval", READER];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    input: code,
    env: {},
    encoding: "utf8",
    timeout: 20_000,
    maxBuffer: 2 ** 24,
  });
  if (status !== 0) throw new Error(loadFailure(stderr, sources));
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

/** An import must not carry some other file of this machine, such as a key, into the bundle. */
function confine(roots: readonly string[]): Plugin {
  return {
    name: "confine",
    setup: (bundler) =>
      bundler.onLoad({ filter: /./, namespace: "file" }, ({ path }) => {
        const inside = roots.some((root) => !relative(root, path).startsWith(".."));
        const text = `${path} is no .ts file of the contract or of the kit beside it`;
        return inside && path.endsWith(".ts") ? undefined : { errors: [{ text }] };
      }),
  };
}

/**
 * The same source gives the same bytes anywhere: the bundler's version is pinned, no settings are looked up, and paths
 * are relative.
 */
export async function compile(root: string, entry: string): Promise<{ code: string; inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    format: "iife",
    globalName: EXPORTS,
    platform: "neutral",
    target: "es2023",
    tsconfigRaw: {},
    plugins: [kit, confine([root, resolve(root, "../kit")])],
    metafile: true,
    write: false,
    logLevel: "silent",
  });
  return { code: outputFiles.map(({ text }) => text).join(""), inputs: Object.keys(metafile.inputs) };
}

/** `folder` has an `index.ts`, which imports `assay/kit` or the kit beside it. */
export async function pack(folder: string): Promise<Buffer> {
  const root = realpathSync(folder);
  const { code, inputs } = await compile(root, "./index.ts");
  const imported = inputs.filter((path) => !path.startsWith("kit:"));
  // The bundler lists the entry file last.
  const own = imported.filter((path) => !path.startsWith("..")).reverse();
  const sources = new Map(own.map((path) => [join(folder, path), readFileSync(join(root, path), "utf8")]));
  refuse(unrepeatableUses(sources));
  const manifest = manifestOf(code, sources);
  refuse(manifestMistakes(sources, manifest));
  // A kit beside the contract may have helpers of its own, which make labels that `sources` does not show.
  const hasKitBeside = own.length < imported.length;
  if (!hasKitBeside) refuse(unknownLabels(sources));
  return Buffer.from(canonicalJson(Bundle.parse({ format: "assay.bundle/1", kit: 1, manifest, code })));
}

function refuse(mistakes: readonly string[]): void {
  if (mistakes.length > 0) throw new Error(mistakes.join("\n"));
}
