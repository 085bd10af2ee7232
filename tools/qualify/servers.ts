/** Plays the wrong cases that are real servers: releases and commands that have a fault. */
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";
import { nameOf, type WrongCase } from "../../evidence-schema/wrong-cases.ts";
import { count } from "../../reports/text.ts";
import { type Trial, type TrialTerms, trial } from "./trial.ts";

type FaultyServer = Exclude<WrongCase, { edits: unknown }>;

export function serversNamedBy({ rules }: ScenarioSpec): FaultyServer[] {
  return rules.flatMap(({ otherWrongCases = [] }) => otherWrongCases.flatMap((each) => ("edits" in each ? [] : each)));
}

function candidateOf(server: FaultyServer, cwd: string): CandidateSpec {
  if ("release" in server) return { kind: "release", version: server.release };
  return { kind: "command", command: server.command, cwd, mounts: [] };
}

/** Plays each server once, with the scenarios that name it, and gives its rules' results by its name. A command runs in `cwd`. */
export async function tryServers(
  terms: TrialTerms,
  scenarios: readonly ScenarioSpec[],
  cwd: string,
): Promise<Map<string, Trial["rules"]>> {
  const servers = new Map(scenarios.flatMap(serversNamedBy).map((server) => [nameOf(server), server]));
  const results = new Map<string, Trial["rules"]>();
  for (const [name, server] of servers) {
    const naming = scenarios.filter((each) => serversNamedBy(each).map(nameOf).includes(name));
    terms.say(`Playing ${count(naming.length, "scenario")} on the wrong case ${name}`);
    results.set(name, (await trial(terms, candidateOf(server, cwd), naming)).rules);
  }
  return results;
}
