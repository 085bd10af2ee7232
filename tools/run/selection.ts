/** Which scenarios a run plays. */
import { inOrder, intoShards } from "../../controller/gateway/split.ts";
import type { Plan } from "../../controller/plan.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { selectScenarios } from "../../evidence-schema/selection.ts";
import type { RunRequest } from "./request.ts";

type Selection = Pick<RunRequest, "bundle" | "only" | "sandboxed" | "shard"> & Partial<Pick<RunRequest, "candidate">>;

/** With no sandbox, the scenarios that need one are left out. So are those that a reference server lacks. The verdict names them. */
export function scenariosFor({
  bundle,
  only = [],
  sandboxed,
  shard,
  candidate,
}: Selection): Pick<Plan, "manifest" | "scenarios" | "shard"> {
  const { manifest } = parseBundle(bundle);
  const all = manifest.scenarios.map(({ id }) => id);
  const needSandbox = manifest.scenarios.filter(({ sandbox }) => sandbox).map(({ id }) => id);
  const lacking = manifest.scenarios
    .filter(({ realOnly }) => realOnly && candidate?.kind === "reference")
    .map(({ id }) => id);
  const named = selectScenarios(all, only);
  const chosen = named.filter((id) => !lacking.includes(id));
  if (chosen.length === 0) {
    const release = manifest.goodRelease ?? "VERSION";
    throw new UsageError(
      `The reference server cannot play ${named.join(", ")}. Name a real server, as with --release ${release}.`,
    );
  }
  const scenarios = sandboxed ? chosen : chosen.filter((id) => !needSandbox.includes(id));
  if (scenarios.length === 0)
    throw new UsageError(`${chosen.join(", ")} can be played only in the sandbox: add --sandbox.`);
  if (!shard) return { manifest, scenarios, shard };

  const part = intoShards(inOrder(manifest, scenarios), shard.count)?.[shard.index - 1];
  if (!part) throw new UsageError(`${shard.count} shards need as many scenarios, and there are ${scenarios.length}.`);
  return { manifest, scenarios: part.map(({ id }) => id), shard: { ...shard, of: scenarios } };
}
