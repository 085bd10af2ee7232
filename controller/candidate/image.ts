/** An OCI image, fetched by its digest and unpacked as plain files. Neither step runs any of the image's code. */
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Blocked, orBlock } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { GitId, type Source } from "../../evidence-schema/candidate.ts";
import type { Launch } from "../../evidence-schema/launch.ts";
import { lastWords } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import type { Artifact } from "./artifact.ts";
import { Builds, type NewBuild } from "./builds.ts";
import { newDraft } from "./draft.ts";
import { measure } from "./measure.ts";
import { runTool, type Scope } from "./tool.ts";

type Spec = Extract<CandidateSpec, { kind: "image" }>;
type Variables = Readonly<Record<string, string>>;

const REVISION = "org.opencontainers.image.revision";
const Words = z.array(z.string().regex(/^[^\0]*$/)).nullish();
const ImageConfig = z.object({
  config: z.object({
    Entrypoint: Words,
    Cmd: Words,
    Env: Words,
    WorkingDir: z
      .string()
      .regex(/^[^\0]*$/)
      .optional(),
    Labels: z.record(z.string(), z.string()).nullish(),
  }),
});

export async function requireImageTools(scope: Scope): Promise<void> {
  for (const name of ["skopeo", "umoci"]) {
    if ((await runTool(scope, [name, "--version"])).status !== 0)
      throw new Blocked("image-tools-missing", `${name} does not run, and --image needs it.`);
  }
}

async function unpack(run: Run, { name, digest }: Spec, source: Source): Promise<NewBuild> {
  const draft = newDraft(run, "image");
  const runOrBlock = async (...argv: string[]): Promise<string> => {
    const { status, stdout, stderr } = await runTool(run, argv, { cwd: draft });
    if (status !== 0) throw new Blocked("fetch-failed", `${argv[0]} failed on ${name}: ${lastWords(stderr)}`);
    return stdout;
  };
  // skopeo checks what it gets against the digest, so a registry on this machine may speak plain HTTP.
  const local = /^(localhost|127\.0\.0\.1)[:/]/.test(name) ? ["--src-tls-verify=false"] : [];
  const untagged = name.replace(/:[^:/]+$/, "");
  await runOrBlock(
    "skopeo",
    "copy",
    "--remove-signatures",
    ...local,
    `docker://${untagged}@sha256:${digest}`,
    "oci:layout:it",
  );
  await runOrBlock("umoci", "unpack", "--rootless", "--image", "layout:it", "unpacked");
  await runOrBlock("chmod", "-R", "u+rX", "unpacked");
  const folder = join(draft, "artifact");
  mkdirSync(folder);
  renameSync(join(draft, "unpacked/rootfs"), join(folder, "rootfs"));
  writeFileSync(join(folder, "config.json"), await runOrBlock("skopeo", "inspect", "--config", "oci:layout:it"));
  const artifact = await measure(folder, run.signal);
  return { build: { source, artifact, builtAt: new Date().toISOString(), python: "", sandboxed: true }, folder };
}

/** A place in an image's configuration that may name its commit. It is only the image's own claim. */
interface Claim {
  readonly place: string;
  readonly value: string | undefined;
}

/** The recipe's variable comes first, since an image inherits the labels of its base image. */
function claimsOf({ imageCommitVariable }: Launch, env: Variables, labels: Variables): Claim[] {
  const label = { place: `label ${REVISION}`, value: labels[REVISION] };
  if (imageCommitVariable === undefined) return [label];
  return [{ place: `variable ${imageCommitVariable}`, value: env[imageCommitVariable] }, label];
}

function describeClaim({ place, value }: Claim): string {
  return value ? `its ${place} is ${value.slice(0, 100)}` : `its ${place} is not there`;
}

/** The first claim that is a commit's id decides. A build that was told no commit leaves a word such as `unknown`. */
function commitOf(claims: readonly Claim[], asked: string | undefined): string | undefined {
  if (asked === undefined) return undefined;
  const deciding = claims.find(({ value }) => GitId.safeParse(value).success);
  if (deciding?.value?.startsWith(asked.toLowerCase())) return deciding.value;
  const says = (deciding ? [deciding] : claims).map(describeClaim).join(", and ");
  throw new Blocked("revision-mismatch", `The image is not of the commit ${asked}: ${says}.`);
}

function variablesOf(lines: readonly string[]): Variables {
  const variables = new Map<string, string>();
  for (const line of lines) {
    const [, name, value = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(line) ?? [];
    // A proxy would send the model calls another way than the probes go.
    if (name && !/_proxy$/i.test(name)) variables.set(name, value);
  }
  return Object.fromEntries(variables);
}

export async function image(run: Run, spec: Spec): Promise<Artifact> {
  const { name, digest } = spec;
  const builds = new Builds(run.plan.cache);
  const source: Source = { kind: "image", name, digest };
  const inputs = { image: digest, arch: process.arch };
  const known = await builds.find(inputs, run.signal);
  const build = await run.stage("fetch", `${known ? "Reusing" : "Fetching"} the image ${name}`, async (warm) => {
    if (known) warm();
    return known ?? builds.keep(inputs, await unpack(run, spec, source), run.signal);
  });
  const folder = builds.folder(build);
  const { config } = orBlock("candidate-absent", "The image's configuration cannot be read", () =>
    ImageConfig.parse(JSON.parse(readFileSync(join(folder, "config.json"), "utf8"))),
  );
  const { launch } = run.plan.manifest;
  const env = variablesOf(config.Env ?? []);
  const commit = commitOf(claimsOf(launch, env, config.Labels ?? {}), spec.commit);
  const argv = [...(config.Entrypoint ?? []), ...(launch.imageArgs ?? config.Cmd ?? [])];
  if (argv.length === 0) throw new Blocked("candidate-absent", "The image has no Entrypoint and no Cmd.");
  return {
    candidate: { kind: "image", revision: `${name}@sha256:${digest}`, artifact: build.artifact },
    build: { ...build, source: { ...source, commit } },
    argv,
    cwd: config.WorkingDir || "/",
    env,
    root: join(folder, "rootfs"),
    mounts: [],
    checkUnchanged: builds.watch(build),
    warm: known !== undefined,
  };
}
