import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { build } from "./build.ts";
import { image } from "./image.ts";
import { command, reference, venv } from "./installed.ts";
import { npmRelease } from "./npm.ts";

/** Turns what the user named into measured files and a way to start them. */
export async function resolveCandidate(run: Run): Promise<Artifact> {
  const spec = run.plan.candidate;
  const { npm } = run.plan.manifest.launch;
  switch (spec.kind) {
    case "reference":
      return reference(run, spec);
    case "release":
      return npm ? npmRelease(run, npm, spec.version, spec.today) : build(run, spec);
    case "git":
      return build(run, spec);
    case "image":
      return image(run, spec);
    case "venv":
      return venv(run, spec);
    case "command":
      return command(run, spec);
    case "url":
      return { candidate: { kind: "url", revision: spec.url, artifact: null }, argv: [], mounts: [] };
  }
}
