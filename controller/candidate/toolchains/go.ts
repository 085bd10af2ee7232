/** This machine's Go, and its module proxies. */
import { join } from "node:path";
import * as z from "zod";
import type { Scope } from "../tool.ts";
import { askToolchain, type BuildToolchain, type Registry, registryUrl } from "./toolchain.ts";

const Settings = z.object({ GOROOT: z.string(), GOVERSION: z.string(), GOPROXY: z.string() });

/** Go would otherwise download the version that a commit asks for, and the cache key would not name that version. */
const ONLY_THIS_GO = { GOTOOLCHAIN: "local" };

/** `direct` would lead to any host, and a `file:` URL to the caller's files. So only the proxies are kept. */
function registryOf(goproxy: string): Registry {
  const proxies = goproxy.split(/[,|]/).filter((entry) => /^https?:/.test(entry));
  const urls = proxies.map((entry) => registryUrl(entry, "an entry of GOPROXY"));
  return { urls, env: { GOPROXY: urls.map(({ href }) => href).join(",") || "off" } };
}

export async function findGo(scope: Scope): Promise<BuildToolchain> {
  const argv = ["go", "env", "-json", ...Object.keys(Settings.shape)];
  const printed = await askToolchain(scope, "go", argv, { env: ONLY_THIS_GO });
  const { GOROOT, GOVERSION, GOPROXY } = Settings.parse(JSON.parse(printed));
  return {
    version: GOVERSION,
    programs: { go: join(GOROOT, "bin/go") },
    paths: [GOROOT],
    // The commit's files come with no repository, so there is no version to stamp into a program.
    env: { ...ONLY_THIS_GO, GOROOT, GOFLAGS: "-buildvcs=false -modcacherw" },
    findRegistry: async () => registryOf(GOPROXY),
  };
}
