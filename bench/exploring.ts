/** How well `assay explore` tells the good reference server from the broken ones. */
import * as z from "zod";
import { FAULTS } from "../contracts/agent-server/reference/faults.ts";
import { assay, row, scratch } from "./bench.ts";

/** Faults that need a route, a tool or an input that no step has. Every other fault counts. */
const OUT_OF_REACH = {
  "searches, counts and lists":
    /^(bad-limit|body-filter|count-|descending-|filter-|list-|lookup-gives|page-skips|since-|time-filter|unknown-)/,
  "keys and the init":
    /^(cookie-|delete-needs|init-|key-prefix|late-keys|second-key|shell-needs|socket-(ignores|takes))/,
  "damaged, old or full storage": /^(damage-|full-disk|loads-first)/,
  "bad requests and frames": /^(bad-body|error-(broadcast|repeats|stored|swallowed)|frame-messages|oversize|surrogate)/,
  "malformed, broken or retried answers":
    /^(bad-(arguments|call)|delta-lost|item-never|legacy-hides|never-retries|retries-|retry-)/,
  "a command that is still running":
    /^(interrupt-(leaves-command|orphans)|message-during|reads-wait|restart-(orphans|repeats-command))/,
  "other tools, commands and kinds of secret":
    /^(editor-|failed-lookup|lookup-cached|mask-named|reject-covers|secrets-always)/,
  "other routes and settings":
    /^(condenser|download-|fork-ignores|initial-|iterations-|refused-|risk-|run-limit|side-)/,
  "released clients, or far more traffic": /^(events-have-new|replay-stops|slow-client|subscribers-)/,
};

const SIDE_BY_SIDE = 3;

const Exploration = z.object({
  sequences: z.number(),
  findings: z.array(
    z.object({
      cause: z.string(),
      kind: z.string().optional(),
      seconds: z.number(),
      sequence: z.object({ steps: z.array(z.unknown()) }),
    }),
  ),
});

async function explore(...flags: string[]): Promise<z.infer<typeof Exploration> & { seconds: number }> {
  const { stdout, seconds } = await assay(["explore", "--no-set-aside", "--json", "--out", scratch(), ...flags], {
    statuses: [0, 1, 2],
  });
  return { ...Exploration.parse(JSON.parse(stdout)), seconds };
}

export async function exploreGood(): Promise<void> {
  const { sequences, findings, seconds } = await explore("--seed", "7", "--sequences", "10000");
  const figure = `${sequences} sequences in ${seconds.toFixed(0)} s; findings: ${findings.map(({ cause }) => cause).join(", ") || "none"}`;
  row("Exploring the good reference server", figure, "10,000, and none", sequences === 10_000 && findings.length === 0);
}

/** Most of a search on a broken server is spent waiting out its silences, so several go on at once. */
export async function exploreFaults(): Promise<void> {
  const reachable = Object.keys(FAULTS).filter(
    (fault) => !Object.values(OUT_OF_REACH).some((pattern) => pattern.test(fault)),
  );
  const waiting = [...reachable];
  const missed: string[] = [];
  const work = async (): Promise<void> => {
    while (waiting.length > 0) {
      const fault = waiting.shift() as string;
      const { findings } = await explore(
        "--fault",
        fault,
        "--seed",
        "7",
        "--minutes",
        "1",
        "--until-finding",
        "--jobs",
        "1",
      );
      console.error(
        fault,
        findings
          .map(
            ({ cause, kind, seconds, sequence }) => `${cause}: ${seconds} s, ${sequence.steps.length} steps, ${kind}`,
          )
          .join("; "),
      );
      const repeated = findings.filter(({ kind }) => kind === "sure" || kind === "race");
      if (!repeated.some(({ seconds, sequence }) => seconds <= 60 && sequence.steps.length <= 8)) missed.push(fault);
    }
  };
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));
  const figure = `${reachable.length - missed.length} of ${reachable.length}; missed: ${missed.join(", ") || "none"}`;
  row(
    "Faults found within a minute, and shrunk to at most eight steps",
    figure,
    "90%",
    missed.length <= reachable.length / 10,
  );
}
