/** This machine's default Rust, and the registry from which its Cargo gets the crates of crates.io. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { Blocked, messageOf } from "../../../evidence-schema/blocked.ts";
import type { Scope } from "../tool.ts";
import { askToolchain, type BuildToolchain, missingToolchain, type Registry, registryUrl } from "./toolchain.ts";

const CRATES_IO = "https://index.crates.io/";
const INDEX_TIMEOUT_MS = 30_000;

const CargoSource = z.object({ "replace-with": z.string().optional(), registry: z.string().optional() });
const CargoSettings = z.object({
  source: z.record(z.string(), CargoSource).default({}),
  registries: z.record(z.string(), z.object({ index: z.string().optional() })).default({}),
});
const IndexSettings = z.object({ dl: z.string() });

/** Cargo prints its settings only by an unstable command, so it is asked only if the user has a file of settings. */
async function readCargoSettings(scope: Scope): Promise<z.infer<typeof CargoSettings>> {
  const cargoHome = process.env.CARGO_HOME ?? join(homedir(), ".cargo");
  const hasSettings = ["config.toml", "config"].some((name) => existsSync(join(cargoHome, name)));
  if (!hasSettings) return CargoSettings.parse({});
  const argv = ["cargo", "-Zunstable-options", "config", "get", "--format=json"];
  return CargoSettings.parse(JSON.parse(await askToolchain(scope, "rust", argv, { env: { RUSTC_BOOTSTRAP: "1" } })));
}

/** The index that takes the place of crates.io on this machine, if there is one. */
async function findMirror(scope: Scope): Promise<URL | undefined> {
  const { source, registries } = await readCargoSettings(scope);
  const name = source["crates-io"]?.["replace-with"];
  if (name === undefined) return undefined;
  const index = source[name]?.registry ?? registries[name]?.index;
  if (!index?.startsWith("sparse+")) {
    throw new Blocked("fetch-failed", `Cargo replaces crates.io with "${name}", and a build needs a sparse registry.`);
  }
  return registryUrl(index.slice("sparse+".length), `the index of Cargo's source "${name}"`);
}

/** An index says where its crates are, which may be on another host. */
async function findDownloads({ signal }: Scope, index: URL): Promise<URL> {
  const url = new URL("config.json", index);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(INDEX_TIMEOUT_MS)]) });
    if (!response.ok) throw new Error(`The status is ${response.status}.`);
    return registryUrl(IndexSettings.parse(await response.json()).dl, "its field `dl`");
  } catch (error) {
    signal.throwIfAborted();
    throw new Blocked("fetch-failed", `Cargo's registry does not give ${url.href}: ${messageOf(error)}`);
  }
}

async function findRegistry(scope: Scope): Promise<Registry> {
  const mirror = await findMirror(scope);
  const index = mirror ?? new URL(CRATES_IO);
  const urls = [index, await findDownloads(scope, index)];
  if (!mirror) return { urls, env: {} };
  // The user's own file may hold a token, so the build gets a new file.
  const settings = `[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+${mirror.href}"\n`;
  return { urls, env: {}, homeFiles: { ".cargo/config.toml": settings } };
}

export async function findRust(scope: Scope): Promise<BuildToolchain> {
  const sysroot = await askToolchain(scope, "rust", ["rustc", "--print", "sysroot"]);
  const rustc = join(sysroot, "bin/rustc");
  const cargo = join(sysroot, "bin/cargo");
  if (!existsSync(cargo)) throw missingToolchain("rust", `there is no cargo beside ${rustc}.`);
  const versions = await Promise.all(
    [rustc, cargo].map((program) => askToolchain(scope, "rust", [program, "--version"])),
  );
  return {
    version: versions.join(", "),
    programs: { rustc, cargo },
    // The sysroot itself may be a folder such as ~/.local, which also holds the user's own files.
    paths: [rustc, cargo, join(sysroot, "lib")],
    env: {},
    findRegistry,
  };
}
