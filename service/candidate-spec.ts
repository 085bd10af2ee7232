/** Turns a job's candidate, which is a wire format, into the candidate that the controller builds. */
import type { CandidateSpec } from "../evidence-schema/candidate.ts";
import type { Job } from "./api/formats.ts";
import { resolveFollowed } from "./follow.ts";
import type { Settings } from "./settings.ts";
import type { Successors } from "./successors.ts";

async function followedSpec(
  { location, follow }: Settings,
  successors: Successors | undefined,
): Promise<CandidateSpec> {
  const { ref, commit } = await resolveFollowed(location, follow);
  if (!successors || successors.waiting.length === 0) return { kind: "git", location, ref };
  // The commit is fixed before the successors are checked. So it cannot contain a merge whose successor is not in force.
  await successors.promote();
  return { kind: "git", location, ref: commit };
}

/** The repository always comes from the service's own settings, so no caller can name another. */
export async function candidateSpecOf(
  candidate: Job["candidate"],
  settings: Settings,
  successors: Successors | undefined,
): Promise<CandidateSpec> {
  switch (candidate.kind) {
    case "release":
      return { kind: "release", version: candidate.version };
    case "commit":
      return { kind: "git", location: settings.location, ref: candidate.ref, base: candidate.base };
    case "followed":
      return followedSpec(settings, successors);
    case "prepared":
      throw new Error("A prepared candidate runs on another controller, so this service does not build it.");
  }
}
