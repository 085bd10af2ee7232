/** assay's own Node, which also runs the server, and this machine's npm. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { runTool, type Scope } from "../tool.ts";
import { askToolchain, type BuildToolchain, missingToolchain, type Registry, registryUrl } from "./toolchain.ts";

const NODE_PREFIX = dirname(dirname(process.execPath));
const NpmPackage = z.object({ version: z.string() });

/** The folder of npm's package. If the `npm` on PATH is a version manager's shim, it is the one that came with Node. */
async function findNpmFolder(scope: Scope): Promise<string> {
  const { status, stdout: onPath } = await runTool(scope, ["/bin/sh", "-c", "command -v npm"]);
  if (status !== 0) throw missingToolchain("node", "npm is not on PATH.");
  const folders = [dirname(dirname(realpathSync(onPath))), join(NODE_PREFIX, "lib/node_modules/npm")];
  const found = folders.find((folder) => existsSync(join(folder, "bin/npm-cli.js")));
  if (!found) throw missingToolchain("node", `npm's own files are not in ${folders.join(" or ")}.`);
  return found;
}

async function findRegistry(scope: Scope): Promise<Registry> {
  const setting = await askToolchain(scope, "node", ["npm", "config", "get", "registry"]);
  const url = registryUrl(setting, "npm's setting `registry`");
  return { urls: [url], env: { npm_config_registry: url.href } };
}

export async function findNode(scope: Scope): Promise<BuildToolchain> {
  const npm = await findNpmFolder(scope);
  const { version } = NpmPackage.parse(JSON.parse(readFileSync(join(npm, "package.json"), "utf8")));
  // With Node's headers at hand, a native addon compiles without the download that a build cannot make.
  const headers = join(NODE_PREFIX, "include/node");
  const hasHeaders = existsSync(headers);
  return {
    version: `node ${process.versions.node}, npm ${version}`,
    programs: { node: process.execPath, npm: join(npm, "bin/npm-cli.js"), npx: join(npm, "bin/npx-cli.js") },
    paths: [process.execPath, npm, ...(hasHeaders ? [headers] : [])],
    env: {
      npm_config_audit: "false",
      npm_config_fund: "false",
      npm_config_update_notifier: "false",
      ...(hasHeaders ? { npm_config_nodedir: NODE_PREFIX } : {}),
    },
    findRegistry,
  };
}
