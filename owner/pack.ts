/** Makes a bundle of a contract's source. */
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import { EXPORTS } from "../contracts/kit/program.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { Bundle } from "../evidence-schema/manifest.ts";

const PERMISSIONS = process.allowedNodeEnvironmentFlags.has("--permission")
  ? "--permission"
  : "--experimental-permission";

/** A context with no object of its host in it, in which no text can become code. */
const READER = `
  let code = "";
  process.stdin.setEncoding("utf8").on("data", (text) => (code += text)).on("end", () => {
    const options = { contextCodeGeneration: { strings: false, wasm: false }, filename: "bundle.js" };
    const script = code + ";JSON.stringify(${EXPORTS}.default.manifest)";
    console.log(String(require("node:vm").runInNewContext(script, Object.create(null), options)));
  });`;

/**
 * The manifest is what the contract's code says of itself, and nobody has approved that code yet.
 * So it runs in a process that has no environment, and may read no file and start no other.
 */
function manifestOf(code: string): unknown {
  const args = [PERMISSIONS, "--no-warnings", "--disallow-code-generation-from-strings", "--eval", READER];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    input: code,
    env: {},
    encoding: "utf8",
    timeout: 20_000,
    maxBuffer: 2 ** 24,
  });
  if (status !== 0)
    throw new Error(`its code does not load: ${/^\w*Error\b.*/m.exec(stderr)?.[0] ?? "it did not finish"}`);
  return JSON.parse(stdout);
}

/** An import must not carry some other file of this machine, such as a key, into the bundle. */
function confine(roots: readonly string[]): Plugin {
  return {
    name: "confine",
    setup: (bundler) =>
      bundler.onLoad({ filter: /./ }, ({ path }) => {
        const inside = roots.some((root) => !relative(root, path).startsWith(".."));
        if (!inside || !path.endsWith(".ts"))
          throw new Error(`${path} is no .ts file of the contract or of the kit beside it`);
        return undefined;
      }),
  };
}

/**
 * `folder` has an `index.ts`, and the kit lies beside it. The same source gives the same bytes anywhere:
 * the bundler's version is pinned, no settings are looked up, and paths are relative.
 */
export async function pack(folder: string): Promise<Buffer> {
  const root = realpathSync(folder);
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ["./index.ts"],
    bundle: true,
    format: "iife",
    globalName: EXPORTS,
    platform: "neutral",
    target: "es2023",
    tsconfigRaw: {},
    plugins: [confine([root, resolve(root, "../kit")])],
    write: false,
    logLevel: "silent",
  });
  const code = outputFiles.map(({ text }) => text).join("");
  return Buffer.from(
    canonicalJson(Bundle.parse({ format: "assay.bundle/1", kit: 1, manifest: manifestOf(code), code })),
  );
}
