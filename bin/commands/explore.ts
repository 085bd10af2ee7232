import { randomInt } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { Sequence } from "../../contracts/agent-server/explore/sequence.ts";
import { oneLine, scenarioFile } from "../../contracts/agent-server/explore/written.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { writeFolder } from "../../evidence-schema/evidence.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { readConfiguration } from "../../platform/configuration-file.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import { type Discovery, type Exploration, explorationLines } from "../../reports/exploration.ts";
import { Progress } from "../../reports/progress.ts";
import { clip, plain } from "../../reports/text.ts";
import { explorer } from "../../tools/explore/agent-server.ts";
import type { Found } from "../../tools/explore/finding.ts";
import { search } from "../../tools/explore/search.ts";
import { reruns } from "../../tools/report/rerun.ts";
import { newRunId } from "../../tools/run/run.ts";
import { type CandidateOptions, candidateOf, candidateOptions, withReference } from "../flags/candidate.ts";
import { unrecorded } from "../flags/run.ts";
import { nonEmpty, positive } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

interface Options extends CandidateOptions {
  readonly seed?: number;
  readonly minutes?: number;
  readonly sequences?: number;
  readonly untilFinding?: boolean;
  readonly setAside: boolean;
  readonly jobs?: number;
  readonly config?: string;
  readonly out?: string;
  readonly json?: boolean;
}

const USUAL_MINUTES = 5;
/** Enough for one round on a real server. */
const LEAST_OVERTIME_SECONDS = 120;

function seedOf(value: string): number {
  if (/^\d{1,9}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("Give a whole number of at most nine digits.");
}

function minutes(value: string): number {
  if (/^\d{0,5}\.?\d+$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Give a number above 0, such as 20 or 0.5.");
}

type Saved = Pick<Discovery, "folder" | "rerun">;
type Kept = Saved & Pick<Discovery, "shrunk">;

async function save(finding: Found<Sequence>, folder: string, flags: string[]): Promise<Saved> {
  const { sequence, failure, round } = finding.best;
  const [id = ""] = failure.id.split("/");
  const [evidence, bundle] = [join(folder, "evidence"), join(folder, "bundle.json")];
  const notes = [
    `Found by \`assay explore\`: ${finding.about.cause}`,
    `Promise:  ${failure.promise}`,
    `Expected: ${failure.expected}`,
    `Found:    ${failure.found}`,
  ];
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "scenario.ts"),
    scenarioFile(
      id,
      sequence,
      notes.map((note) => clip(plain(note), 300)),
    ),
  );
  if (!round) return { folder, rerun: undefined };
  writeFileSync(bundle, round.bundle);
  await writeFolder(round.evidence, evidence);
  const again = reruns({ verdict: round.verdict, out: evidence, flags: [...flags, "--bundle", bundle] });
  // It may need the sequences that were beside it.
  return { folder, rerun: finding.kind() === "unreproduced" ? again[id]?.replace(` --only ${id}`, "") : again[id] };
}

function discovery(finding: Found<Sequence>, kept: Kept | undefined): Discovery {
  const { about, seen, repeats, best } = finding;
  const { sequence, failure } = best;
  const { promise, expected, found } = failure;
  const { folder, rerun, shrunk = false } = kept ?? {};
  const facts = { ...about, seconds: Math.round(about.seconds), promise, expected, found, seen };
  return { ...facts, sequence, summary: oneLine(sequence), shrunk, kind: finding.kind(), repeats, folder, rerun };
}

export function define(command: Command, interrupt: AbortSignal): void {
  candidateOptions(command)
    .optionsGroup("Search:")
    .option("--seed <N>", "gives the same sequences again (default: a new one)", seedOf)
    .option(
      "--minutes <N>",
      `make new sequences for this long (default: ${USUAL_MINUTES}, without --sequences)`,
      minutes,
    )
    .option("--sequences <N>", "play this many new sequences at most", positive)
    .option("--until-finding", "make no new sequences once there is a finding")
    .option("--no-set-aside", "also count what a proposed rule states already")
    .option("--jobs <N>", "run at most this many servers at once (default: one for each core, up to 4)", positive)
    .option("--config <FILE>", "the configuration, in YAML", nonEmpty)
    .option("--out <DIR>", "where findings are saved, new or empty (default: evidence/explore-ID)", nonEmpty)
    .option("--json", "print one JSON object")
    .action(async (options: Options) => {
      const {
        seed = randomInt(1e9),
        sequences = Infinity,
        untilFinding = false,
        setAside,
        jobs,
        providerListen,
        providerUrl,
      } = options;
      const {
        out = join(EVIDENCE_ROOT, `explore-${newRunId()}`),
        minutes = options.sequences ? Infinity : USUAL_MINUTES,
      } = options;
      const candidate = await withReference(candidateOf(options), {}, builtInBundle());
      if (candidate.kind === "url")
        throw new UsageError("A search restarts the server, so assay must start it: --url will not do.");
      const isReference = candidate.kind === "reference";
      // The reference server answers in milliseconds, and many of its faults are a silence that must be waited out.
      const configuration = options.config
        ? await readConfiguration(options.config)
        : Configuration.parse(isReference ? { deadlines: { wait: 6 } } : {});
      // A search plays none of the contract's scenarios, but starts the server as the contract does.
      checkSettings(configuration, parseBundle(builtInBundle()).manifest, []);
      if (options.out) makeEmptyFolder(out);

      const progress = new Progress(process.stderr);
      const saved = new Map<string, Kept>();
      progress.say(`Exploring with --seed ${seed}`);
      const { findings, obstacle, ...searched } = await search(explorer(), {
        ...{ candidate, configuration, jobs, providerListen, providerUrl, interrupt, say: progress.say },
        ...{ sandboxed: options.sandbox ?? !isReference, secret: [out] },
        ...{ seed, seconds: minutes * 60, sequences, untilFinding, setAside },
        overtime: Math.max((minutes * 60) / 4, LEAST_OVERTIME_SECONDS),
        async keep(finding, shrunk) {
          const { cause } = finding.about;
          const folder = join(out, `${saved.size + 1}-${cause.split(":")[0]}`);
          saved.set(cause, { ...(await save(finding, folder, unrecorded(options))), shrunk });
        },
      }).finally(() => progress.stop());

      const result = saved.size > 0 ? "fail" : obstacle ? "blocked" : "pass";
      const exploration: Exploration = {
        ...{ format: "assay.exploration/1", result, blockers: obstacle ? [withAdvice(obstacle)] : [], seed },
        ...searched,
        findings: findings.map((finding) => discovery(finding, saved.get(finding.about.cause))),
      };
      if (options.json) printJson(exploration);
      else print(...explorationLines(exploration));
      process.exitCode = EXIT[result];
    });
}
