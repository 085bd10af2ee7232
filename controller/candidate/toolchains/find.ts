import type { ToolchainName } from "../../../evidence-schema/launch.ts";
import type { Scope } from "../tool.ts";
import { findGo } from "./go.ts";
import { findNode } from "./node.ts";
import { findRust } from "./rust.ts";
import type { BuildToolchain } from "./toolchain.ts";

/** Rejects with `toolchain-missing` if this machine lacks the toolchain. */
export async function findBuildToolchain(scope: Scope, name: ToolchainName): Promise<BuildToolchain> {
  switch (name) {
    case "node":
      return findNode(scope);
    case "go":
      return findGo(scope);
    case "rust":
      return findRust(scope);
  }
}
