/**
 * The follower's process. It applies the judge's code to a record that is still being written, and tells its parent each
 * scenario's result. It runs the approved bundle's code, so it holds no private key. Nothing that it says is a verdict.
 */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { loadBundle } from "../../contracts/kit/host.ts";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";
import { openApproval, openStatement } from "../../evidence-schema/statements.ts";
import { evaluate } from "../../judge/evaluate.ts";
import { scenarioVerdict } from "../../judge/tally.ts";
import { growingEvidence } from "./growing-evidence.ts";
import type { RunToFollow } from "./messages.ts";

async function follow(run: RunToFollow): Promise<void> {
  const { predicate: approved } = await openApproval(run.approval, [parsePublicKey(run.owner)]);
  const binding = await openStatement("binding", run.binding, parsePublicKey(approved.keys.controller));
  const { manifest, program } = loadBundle(readFileSync(run.bundle), approved.bundle);
  const scenarios = manifest.scenarios.filter(({ id }) => binding.predicate.scenarios.includes(id));
  await evaluate({
    ...growingEvidence(run.folder),
    program,
    binding,
    scenarios,
    seal: undefined,
    statuses: approved.rules,
    configuration: Configuration.parse(approved.settings),
    onScenarioEnd(ended, findings) {
      const scenario = scenarios.find(({ id }) => id === ended) as ScenarioSpec;
      process.send?.(scenarioVerdict(scenario, approved.rules, findings, []));
    },
  });
}

// This is for a parent that dies first.
process.on("disconnect", () => process.exit(1));
const [run] = await once(process, "message");
try {
  await follow(run);
  // The process now ends as soon as its last message has been sent.
  process.channel?.unref();
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
