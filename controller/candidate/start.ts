/** How a server is started in the folder that npm or the recipe's build made. */
import { dirname } from "node:path";
import { SYSTEM_PATH } from "../hosting/launcher.ts";
import { INSIDE } from "../sandbox/policy.ts";
import type { Artifact } from "./artifact.ts";

/** assay's own Node. */
export const NODE = { from: process.execPath, to: "/opt/node" } as const;
const NODE_ON_PATH = { from: process.execPath, to: "/opt/bin/node" } as const;

type Start = Pick<Artifact, "argv" | "cwd" | "env" | "mounts">;

export function startWithNode(args: readonly string[], folder: string, sandboxed: boolean): Start {
  return {
    argv: [sandboxed ? NODE.to : NODE.from, ...args],
    cwd: sandboxed ? INSIDE.artifact : folder,
    mounts: [NODE, { from: folder, to: INSIDE.artifact }],
  };
}

/** assay's own Node comes first on the PATH, since the system may have another Node, or none. */
export function startWithCommand(command: readonly string[], folder: string, sandboxed: boolean): Start {
  const node = sandboxed ? NODE_ON_PATH.to : NODE_ON_PATH.from;
  return {
    argv: command,
    cwd: sandboxed ? INSIDE.artifact : folder,
    env: { PATH: `${dirname(node)}:${SYSTEM_PATH}` },
    mounts: [NODE_ON_PATH, { from: folder, to: INSIDE.artifact }],
  };
}
