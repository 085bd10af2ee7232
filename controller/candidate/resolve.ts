import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { build } from "./build.ts";
import { buildCheckout } from "./checkout.ts";
import { image } from "./image.ts";
import { command, reference, venv } from "./installed.ts";
import { npmRelease } from "./npm.ts";
import { tree } from "./tree.ts";

/** Turns what the user named into measured files and a way to start them. */
export async function resolveCandidate(run: Run): Promise<Artifact> {
  const spec = run.plan.candidate;
  const { launch } = run.plan.manifest;
  switch (spec.kind) {
    case "reference":
      return reference(run, spec);
    case "release":
      return launch.npm ? npmRelease(run, launch.npm, spec.version, spec.today) : build(run, spec);
    case "git":
      return launch.build ? buildCheckout(run, launch.build, spec) : build(run, spec);
    case "image":
      return image(run, spec);
    case "venv":
      return venv(run, spec);
    case "tree":
      return tree(run, spec);
    case "command":
      return command(run, spec);
    case "url":
      return { candidate: { kind: "url", revision: spec.url, artifact: null }, argv: [], mounts: [] };
  }
}
