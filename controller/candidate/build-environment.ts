/** Where uv builds a candidate. A build runs the candidate's code, so it is confined like the candidate itself. */

import { join, relative } from "node:path";
import type { Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { INSIDE, type Mount } from "../sandbox/policy.ts";
import { openBuildSandbox } from "./build-runner.ts";
import { runTool } from "./tool.ts";
import { findIndex, type Toolchain } from "./uv.ts";

/** The folders of one build, on this machine. `work` holds the source, if there is one, in `source`. */
export interface BuildFolders {
  readonly venv: string;
  readonly work: string;
  readonly log: Tail;
}

export interface BuildEnvironment {
  /** `venv`, `python` and `work` are as uv sees them. */
  readonly venv: string;
  readonly python: string;
  readonly work: string;
  /** Gives the index that this machine is set to use, and the URL of one of its files. It is empty if that is not known. */
  index(): Promise<readonly URL[]>;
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
  toolchain: Toolchain,
  { venv, work, log }: BuildFolders,
  indexedPackage: string,
): BuildEnvironment {
  const { uv, python } = toolchain;
  return {
    venv,
    python,
    work,
    // Nothing confines this build, so it can go on even if the index lacks that package.
    index: () => findIndex(run, toolchain, indexedPackage).catch(() => []),
    async uv(args) {
      const options = { cwd: join(work, "source"), env: { UV_PROJECT_ENVIRONMENT: venv } };
      const { status, stderr } = await runTool(run, [uv, ...args], options);
      log.add(Buffer.from(stderr));
      return status;
    },
    close: async () => {},
  };
}

/**
 * Each build has a uv cache of its own, which is removed afterwards. So no build can alter what another build will use.
 * `indexedPackage` is any package that the index has. Its files show from which host the index serves files.
 */
export async function sandboxedBuildEnvironment(
  run: Run,
  toolchain: Toolchain,
  { venv, work, log }: BuildFolders,
  indexedPackage: string,
): Promise<BuildEnvironment> {
  const index = await findIndex(run, toolchain, indexedPackage);
  const uv = { from: toolchain.uv, to: "/opt/uv" };
  const mounts = [...pythonMounts(toolchain), uv];
  const sandbox = await openBuildSandbox(run, { artifact: venv, work, log, mounts, registries: index });
  const { UV_SYSTEM_CERTS } = process.env;
  const env = {
    UV_DEFAULT_INDEX: index[0].href,
    // This comes before any index that the commit's own settings name, which the build could not reach.
    UV_INDEX: index[0].href,
    UV_PROJECT_ENVIRONMENT: INSIDE.artifact,
    UV_PYTHON_DOWNLOADS: "never",
    ...(UV_SYSTEM_CERTS ? { UV_SYSTEM_CERTS } : {}),
  };
  return {
    venv: INSIDE.artifact,
    python: join(INSIDE.python, relative(toolchain.prefix, toolchain.python)),
    work: INSIDE.storage,
    index: async () => index,
    uv: (args) => sandbox.run({ argv: [uv.to, ...args], env, cwd: `${INSIDE.storage}/source` }),
    close: sandbox.close,
  };
}
