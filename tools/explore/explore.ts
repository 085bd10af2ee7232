/** One whole search of the Agent Server: its settings, its saved findings and its result. */
import { join } from "node:path";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import { type Result, withAdvice } from "../../evidence-schema/verdict.ts";
import { builtInBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import type { Exploration } from "../../reports/exploration.ts";
import { newRunId } from "../run/plan.ts";
import { explorer } from "./agent-server.ts";
import { discoveryOf, type Saved, save } from "./save.ts";
import { type SearchRequest, search } from "./search.ts";

export interface ExploreRequest extends Omit<SearchRequest<unknown>, "configuration" | "overtime" | "keep"> {
  readonly configuration: Configuration | undefined;
  /** The folder for the findings. */
  readonly out: string | undefined;
  /** The flags that the rerun of a finding needs. */
  readonly flags: readonly string[];
}

/** Enough for one round on a real server. */
const LEAST_OVERTIME_SECONDS = 120;

function configurationOf({ configuration, candidate }: ExploreRequest): Configuration {
  // The reference server answers in milliseconds, and many of its faults are a silence that must be waited out.
  return configuration ?? Configuration.parse(candidate.kind === "reference" ? { deadlines: { wait: 6 } } : {});
}

export async function explore(request: ExploreRequest): Promise<Exploration> {
  const { seed, out = join(EVIDENCE_ROOT, `explore-${newRunId()}`), flags, ...settings } = request;
  if (request.candidate.kind === "url")
    throw new UsageError("A search restarts the server, so assay must start it: --url will not do.");
  const configuration = configurationOf(request);
  // A search plays none of the contract's scenarios, but starts the server as the contract does.
  checkSettings(configuration, parseBundle(builtInBundle()).manifest, []);
  if (request.out) makeEmptyFolder(out);

  const saved = new Map<string, Saved>();
  request.say(`Exploring with --seed ${seed}`);
  const real = request.candidate.kind !== "reference";
  const { findings, obstacle, ...searched } = await search(explorer({ real }), {
    ...settings,
    seed,
    configuration,
    secret: [out],
    overtime: Math.max(request.seconds / 4, LEAST_OVERTIME_SECONDS),
    async keep(finding, shrunk) {
      const { cause } = finding.about;
      const folder = join(out, `${saved.size + 1}-${finding.best.failure.id.split("/")[1]}`);
      saved.set(cause, { folder, rerun: await save(finding, folder, flags), shrunk });
    },
  });

  let result: Result = obstacle ? "blocked" : "pass";
  if (saved.size > 0) result = "fail";
  return {
    format: "assay.exploration/1",
    result,
    blockers: obstacle ? [withAdvice(obstacle)] : [],
    seed,
    ...searched,
    findings: findings.map((finding) => discoveryOf(finding, saved.get(finding.about.cause))),
  };
}
