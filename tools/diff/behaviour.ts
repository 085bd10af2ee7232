/** The changes of behaviour between two runs, and the noise that is left out of them. */
import { readFileSync } from "node:fs";
import { changesBetween } from "../../behaviour/behaviour.ts";
import type { Change } from "../../behaviour/changes.ts";
import { type Observations, observe } from "../../behaviour/compare.ts";
import { learnNoise } from "../../behaviour/noise.ts";
import { Blocked, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { type Manifest, parseBundle } from "../../evidence-schema/manifest.ts";
import { Noise } from "../../evidence-schema/noise.ts";
import { approvedBundleOf, type JudgedEvidence, judgeToShow, type Showing } from "../judge/paths.ts";

function hasSameCandidate(a: JudgedEvidence, b: JudgedEvidence): boolean {
  const identityOf = ({ verdict: { candidate } }: JudgedEvidence): unknown =>
    candidate?.artifact ?? candidate?.revision;
  return identityOf(a) === identityOf(b);
}

function checkNotBlocked({ verdict, out }: JudgedEvidence): void {
  const [blocker] = verdict.blockers;
  if (blocker)
    throw new Blocked(blocker.code, `No noise can be learned from ${out}, which is blocked: ${blocker.reason}`);
}

async function manifestOf(run: JudgedEvidence, named: Showing): Promise<Manifest> {
  return parseBundle(await approvedBundleOf(run, named)).manifest;
}

/** What differs between these runs, which must all be of one candidate. */
export async function noiseOf(
  [first, ...others]: [JudgedEvidence, ...JudgedEvidence[]],
  named: Showing,
): Promise<Noise> {
  const stranger = others.find((run) => !hasSameCandidate(run, first));
  if (stranger) {
    throw new UsageError(
      `${stranger.out} is a run of another candidate than ${first.out}, so not all that differs is noise.`,
    );
  }
  const { surface } = await manifestOf(first, named);
  const observed: Observations[] = [];
  for (const run of [first, ...others]) {
    checkNotBlocked(run);
    observed.push(await observe(run.evidence, surface));
  }
  return learnNoise(observed);
}

export function readNoiseFile(path: string): Noise {
  try {
    return Noise.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch (error) {
    throw new UsageError(`${path} is no file from \`assay noise\`: ${messageOf(error)}`);
  }
}

/** Each of `noisePaths` is a file from `assay noise`, or a second run of the candidate of `a` or of `b`. */
export async function behaviourOf(
  a: JudgedEvidence,
  b: JudgedEvidence,
  noisePaths: readonly string[],
  named: Showing,
): Promise<Change[]> {
  const noise: Noise[] = [];
  for (const path of noisePaths) {
    const second = /\.json$/i.test(path) ? undefined : await judgeToShow(path, named);
    noise.push(second ? await noiseOf([hasSameCandidate(second, b) ? b : a, second], named) : readNoiseFile(path));
  }
  return changesBetween(a, b, await manifestOf(b, named), noise);
}
