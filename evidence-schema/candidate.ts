/**
 * A candidate in its three stages: what the user names (`CandidateSpec`), what the controller builds it from (`Source`),
 * and what was measured and started (`Candidate`).
 */
import * as z from "zod";
import { Digest } from "./digest.ts";
import { withoutCredentials } from "./repository.ts";

export type CandidateSpec =
  /** `folder` holds the program, and is measured. */
  | { readonly kind: "reference"; readonly folder: string; readonly faults: readonly string[] }
  /** With `today`, the release gets today's dependencies, and not those of its own day. */
  | { readonly kind: "release"; readonly version: string; readonly today?: boolean | undefined }
  /** With `base`, the candidate is the merge of `ref` into `base`. */
  | { readonly kind: "git"; readonly location: string; readonly ref: string; readonly base?: string | undefined }
  /** `commit` is what the image's revision label must say. */
  | { readonly kind: "image"; readonly name: string; readonly digest: string; readonly commit: string | undefined }
  | { readonly kind: "venv"; readonly folder: string }
  /** A working tree, with its uncommitted changes. */
  | { readonly kind: "tree"; readonly folder: string }
  | { readonly kind: "command"; readonly command: string; readonly cwd: string; readonly mounts: readonly string[] }
  | { readonly kind: "url"; readonly url: string; readonly sessionKey: string | undefined };

export const GitId = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/);

export const Source = z.discriminatedUnion("kind", [
  /** Dependencies uploaded after `cutOff` were left out. */
  z.object({ kind: z.literal("release"), version: z.string(), cutOff: z.iso.datetime() }),
  /** `ref` is what was asked for, and `commit` what it was resolved to. With `merge`, the controller made that commit. */
  z.object({
    kind: z.literal("git"),
    location: z.string(),
    ref: z.string(),
    commit: GitId,
    tree: GitId,
    merge: z.object({ head: GitId, base: GitId }).optional(),
  }),
  /** `commit` is what was asked for, and what the image's label claims. */
  z.object({ kind: z.literal("image"), name: z.string(), digest: Digest, commit: GitId.optional() }),
]);
export type Source = z.infer<typeof Source>;

export const Candidate = z.object({
  kind: z.enum(["reference", "release", "git", "image", "venv", "tree", "command", "url"]),
  /** The controller's word, never the candidate's: a version, a commit, a folder or a command. */
  revision: z.string(),
  /** The digest of the files that were started. Null when the controller did not start them. */
  artifact: Digest.nullable(),
  /** The faults of a reference server that has any. Read it through `faultsOfCandidate`. */
  faults: z.array(z.string()).optional(),
});
export type Candidate = z.infer<typeof Candidate>;

/** Whether the controller builds a candidate of this kind, and so must give its provenance. */
export function isBuilt({ kind }: Pick<Candidate, "kind">): boolean {
  return kind === "release" || kind === "git" || kind === "image";
}

/** The `revision` of the candidate that is built from this source. */
export function revisionOf(source: Source): string {
  if (source.kind === "image") return `${source.name}@sha256:${source.digest}`;
  return source.kind === "git" ? source.commit : source.version;
}

/** Evidence of version 0.1.0 has no field `faults`. Its format for them is the revision `with FAULT, FAULT`. */
export function faultsOfCandidate({ faults, revision }: Candidate): string[] {
  if (faults) return faults;
  return revision.startsWith("with ") ? revision.slice("with ".length).split(", ") : [];
}

export function describeCandidate(spec: CandidateSpec): string {
  switch (spec.kind) {
    case "reference":
      return ["reference", ...spec.faults].join(" ");
    case "release":
      return `release ${spec.version}${spec.today ? " with today's dependencies" : ""}`;
    case "git":
      return `git ${spec.ref}${spec.base ? ` merged into ${spec.base}` : ""} of ${withoutCredentials(spec.location)}`;
    case "image":
      return `image ${spec.name}@sha256:${spec.digest}`;
    case "venv":
    case "tree":
      return `${spec.kind} ${spec.folder}`;
    case "command":
      return `command ${spec.command}`;
    case "url":
      return `url ${spec.url}`;
  }
}
