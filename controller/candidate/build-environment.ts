/** Where uv builds a candidate. A build runs the candidate's code, so it is confined like the candidate itself. */

import { existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pythonOf } from "../../evidence-schema/launch.ts";
import { SYSTEM_PATH } from "../hosting/launcher.ts";
import type { Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { serveIndex } from "../sandbox/index-proxy.ts";
import { INSIDE, type Mount } from "../sandbox/policy.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { runTool } from "./tool.ts";
import { findIndex, type Toolchain } from "./uv.ts";

/** The folders of one build, on this machine. `work` holds the source, if there is one, in `source`. */
export interface BuildFolders {
  readonly venv: string;
  readonly work: string;
  readonly log: Tail;
}

export interface BuildEnvironment {
  /** `venv` and `python` are as uv sees them. */
  readonly venv: string;
  readonly python: string;
  /** Runs uv in the source's folder, and gives its status. */
  uv(args: readonly string[]): Promise<number>;
  /** After this, nothing of the build runs. */
  close(): Promise<void>;
}

/** The interpreter is also at its own path, which its libraries may have built in. */
export function pythonMounts({ prefix }: Toolchain): Mount[] {
  return [{ from: prefix }, { from: prefix, to: INSIDE.python }];
}

export function bareBuildEnvironment(
  run: Run,
  { uv, python }: Toolchain,
  { venv, work, log }: BuildFolders,
): BuildEnvironment {
  return {
    venv,
    python,
    async uv(args) {
      const options = { cwd: join(work, "source"), env: { UV_PROJECT_ENVIRONMENT: venv } };
      const { status, stderr } = await runTool(run, [uv, ...args], options);
      log.add(Buffer.from(stderr));
      return status;
    },
    close: async () => {},
  };
}

/** This machine's certificate authorities, which a private index or proxy may need. */
function certificates(): { mounts: Mount[]; env: Record<string, string> } {
  const { SSL_CERT_FILE, UV_SYSTEM_CERTS } = process.env;
  const stores = ["/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust"].filter((from) => existsSync(from));
  const mounts: Mount[] = stores.map((from) => ({ from }));
  const env: Record<string, string> = {};
  if (SSL_CERT_FILE && existsSync(SSL_CERT_FILE)) {
    env.SSL_CERT_FILE = "/opt/certificates.pem";
    mounts.push({ from: SSL_CERT_FILE, to: env.SSL_CERT_FILE });
  }
  if (UV_SYSTEM_CERTS) env.UV_SYSTEM_CERTS = UV_SYSTEM_CERTS;
  return { mounts, env };
}

/** Each build has a uv cache of its own, which is removed afterwards. So no build can alter what another build will use. */
export async function sandboxedBuildEnvironment(
  run: Run,
  toolchain: Toolchain,
  { venv, work, log }: BuildFolders,
): Promise<BuildEnvironment> {
  const { manifest, configuration } = run.plan;
  const index = await findIndex(run, toolchain, pythonOf(manifest.launch).packages[0]);
  for (const name of ["home", "tmp"]) mkdirSync(join(work, name));
  const trust = certificates();
  const uv = { from: toolchain.uv, to: "/opt/uv" };
  const sandbox = await Sandbox.open(run, {
    name: `build-${basename(dirname(work))}`,
    storage: work,
    mounts: [...pythonMounts(toolchain), ...trust.mounts, uv, { from: venv, to: INSIDE.artifact, writable: true }],
    seconds: configuration.deadlines.build,
    serve: (path) =>
      serveIndex(path, index, (target) => log.add(Buffer.from(`assay: the build may not connect to ${target}\n`))),
  });
  sandbox.output = log.add;
  const proxy = `http://127.0.0.1:${INSIDE.outPort}`;
  const env = {
    PATH: SYSTEM_PATH,
    HOME: `${INSIDE.storage}/home`,
    LANG: "C.UTF-8",
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    UV_DEFAULT_INDEX: index[0].href,
    UV_PROJECT_ENVIRONMENT: INSIDE.artifact,
    UV_PYTHON_DOWNLOADS: "never",
    ...trust.env,
  };
  return {
    venv: INSIDE.artifact,
    python: join(INSIDE.python, relative(toolchain.prefix, toolchain.python)),
    uv: (args) => run.until(sandbox.run({ argv: [uv.to, ...args], env, cwd: `${INSIDE.storage}/source` })),
    async close() {
      await sandbox.close();
      sandbox.checkMemoryNow();
    },
  };
}
