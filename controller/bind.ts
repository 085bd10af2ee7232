import { FILES } from "../evidence-schema/files.ts";
import { newAccessKey } from "../evidence-schema/keys.ts";
import { type Binding, type Signed, signStatement } from "../evidence-schema/statements.ts";
import type { Artifact } from "./candidate/artifact.ts";
import { aliasesOf } from "./candidate/git.ts";
import { packagesIn } from "./candidate/packages.ts";
import type { Run } from "./run.ts";

/** Signs which source became this artifact and that this run serves it, and logs the attempt. */
export async function bind(run: Run, { candidate, build, mounts }: Artifact): Promise<Signed<Binding>> {
  const { approval, scenarios, shard, sandboxed, key } = run.plan;
  const subjects = { candidate: candidate.artifact ?? approval.digest };
  if (build) {
    const aliases = build.source.kind === "git" ? await aliasesOf(run, build.source.location) : undefined;
    const provenance = await signStatement("provenance", { ...run.ref, ...build, aliases }, subjects, key);
    run.evidence.append(FILES.provenance, provenance.envelope);
  }
  const { bundle, configuration } = approval.predicate;
  // With no sandbox, a command may put the server into a container, where the provider's address leads somewhere else.
  const mayHaveOtherRoute = !sandboxed && (candidate.kind === "command" || candidate.kind === "url");
  const predicate: Binding = {
    ...run.ref,
    startedAt: new Date().toISOString(),
    candidate,
    bundle,
    configuration,
    seed: newAccessKey(),
    sandboxed,
    probes: mayHaveOtherRoute ? "outside" : "inside",
    scenarios: [...scenarios],
    shard,
    packages: packagesIn(mounts),
  };
  const binding = await signStatement("binding", predicate, subjects, key);
  run.evidence.append(FILES.binding, binding.envelope);
  await run.log({ kind: "bound", candidate, source: build?.source ?? null, binding: binding.digest });
  run.signal.throwIfAborted();
  return binding;
}
