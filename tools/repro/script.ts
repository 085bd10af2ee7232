/** One failure as a Python script that needs no assay. */

import { readFileSync } from "node:fs";
import { type Step, stepsOf, stepsToward } from "../../behaviour/steps.ts";
import { inflate, loadBundle, nonceOf } from "../../contracts/kit/host.ts";
import type { Program } from "../../contracts/kit/program.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { type Manifest, parseBundle, rulesOf, type ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import { scenarioOfRule } from "../../evidence-schema/selection.ts";
import { Finding, type RuleVerdict } from "../../evidence-schema/verdict.ts";
import { built } from "../../platform/places.ts";
import { headlineOf } from "../../reports/failures.ts";
import { editRecording, UnusableEdit } from "../qualify/edit-recording.ts";
import type { Recording } from "../qualify/recording.ts";
import { Body } from "./body.ts";
import { type Failing, findSigns } from "./find-signs.ts";
import { type Flow, flowsIn, isUsedBy } from "./flows.ts";
import { indented, literal } from "./literal.ts";
import { type Sign, UNSTEADY } from "./signs.ts";
import { sourcesIn } from "./sources.ts";
import { Arguments } from "./statements.ts";

/** Its message says why, and completes the sentence "The rule cannot be exported as a script, since …". */
export class NotExportable extends Error {}

const INTRODUCTION = `"""Reproduces one fault of a server. This script was written by assay, and needs none of assay.

Run it with the Python that has the server installed. It starts the server in a temporary folder, on loopback and with
your rights, plays the language model, and takes the steps of \`reproduce\`.
Exit status: 1 if the fault shows, 0 if it does not, and 2 if the script cannot tell.
"""`;

const MAX_BODY_LENGTH = 200_000;

const NEEDS: Partial<Record<Entry["kind"], string>> = {
  client: "it runs a released client, which has an environment of its own",
  disk: "it fills a disk, which needs the sandbox",
  "start-second": "it needs a second server",
};

/** The parts of the script's second half, in their order, each with what in `reproduce` shows that it is needed. */
const PARTS: readonly (readonly [file: string, use: RegExp])[] = [
  ["core", /^/],
  ["provider", /^/],
  ["model", /^model\.script\(/m],
  ["sockets", /^\w+ = (Socket|Stream)\(/m],
  ["peers", /^peers\.serve\(/m],
  ["mcp", /"kind": "mcp"/],
  ["git", /"kind": "git"/],
  ["signs", /^/],
];

/** What one part of a run recorded of some scenarios, by their ids, and that part's seed. */
export interface Plays {
  readonly recordings: ReadonlyMap<string, Recording>;
  readonly seed: string;
}

export interface Case {
  readonly rule: RuleVerdict;
  readonly plays: readonly Plays[];
  /** The approved one. Its code runs in this process. */
  readonly bundle: Buffer;
}

function checkerOf(program: Program, rule: string): Failing["check"] {
  return (recording) => {
    const calls: ModelCall[] = [];
    const visits: Visit[] = [];
    for (const { entry, call, visit } of recording) {
      if (call && "call" in entry) calls[entry.call] = call;
      if (visit && "visit" in entry) visits[entry.visit] = visit;
    }
    const entries = recording.map(({ entry }) => entry);
    return Finding.parse(program.check(rule, { entries, calls, visits, inflate, validate: () => undefined }));
  };
}

function mendedOf(recording: Recording, manifest: Manifest, rule: string, seed: string): Recording | undefined {
  const edits = rulesOf(manifest).find(({ id }) => id === rule)?.goodCase;
  const begin = recording[0]?.entry;
  if (!edits || begin?.kind !== "begin") return undefined;
  try {
    return editRecording(recording, edits, (name) => nonceOf(seed, begin, `${begin.scenario}/${name}`));
  } catch (error) {
    // The edits are for the release that the contract knows, and this candidate fails in another way.
    if (error instanceof UnusableEdit) return undefined;
    throw error;
  }
}

function failingOf({ rule, plays, bundle }: Case): Failing {
  const { manifest, program } = loadBundle(bundle, sha256(bundle));
  const scenario = scenarioOfRule(rule.id);
  const failure = {
    result: "fail",
    expected: rule.expected ?? "",
    found: rule.found ?? "",
    entries: rule.entries ?? [],
  } as const;
  for (const { recordings, seed } of plays) {
    const recording = recordings.get(scenario);
    if (!recording?.some(({ entry }) => failure.entries.includes(entry.seq))) continue;
    // The rule `completes` is no code that can be probed: its failure is that of a step.
    const check = rule.id === `${scenario}/completes` ? () => failure : checkerOf(program, rule.id);
    const probed = check(recording);
    const isProbed = probed.result === "fail" && probed.expected === failure.expected;
    if (!isProbed) throw new NotExportable("the failure rests on a schema, or on what else the judge saw");
    return { recording, failure: probed, check, mended: mendedOf(recording, manifest, rule.id, seed) };
  }
  throw new NotExportable("the failure cites no step of the scenario's last play");
}

/** The steps that lead to the signs, and those from whose answers they take a value. */
function stepsFor(
  entries: readonly Entry[],
  signs: readonly Sign[],
  cited: readonly number[],
  flows: readonly Flow[],
): Step[] {
  const sources = signs.map(({ source }) => source);
  const ends = entries.filter(({ kind, seq }) => kind === "end" && cited.includes(seq));
  const decisive = [...sources.flatMap(({ action, items }) => [action, ...items.map(({ entry }) => entry)]), ...ends];
  const seqs = [...cited, ...decisive.map(({ seq }) => seq)];
  const givesValue = ({ action }: Step): boolean => flows.some(({ step }) => step === action.step);
  const isFileAwaited = ({ answers }: Step): boolean =>
    answers.some((answer) => answer.kind === "done" && answer.found);
  const toward = stepsToward({ entries }, seqs, (step) => givesValue(step) || isFileAwaited(step));
  const isGiver = ({ action }: Step): boolean =>
    flows.some((flow) => flow.step === action.step && toward.some((step) => isUsedBy(step, flow)));
  const isIdle = ({ action }: Step): boolean =>
    action.kind === "script" && action.replies.length === 0 && !action.otherwise && !seqs.includes(action.seq);
  const isToward = ({ action }: Step): boolean => toward.some((step) => step.action === action);
  return stepsOf({ entries }, seqs).filter((step) => (isToward(step) || isGiver(step)) && !isIdle(step));
}

function checkNeeds(recording: Recording, steps: readonly Step[]): void {
  const need = steps.map(({ action }) => NEEDS[action.kind]).find((each) => each !== undefined);
  if (need) throw new NotExportable(need);
  const cues = steps.flatMap(({ action }) => ("cue" in action ? action.cue : []));
  const api = recording.find(({ call }) => call?.api && cues.includes(call.cue ?? ""))?.call?.api;
  if (api) throw new NotExportable(`the script's model speaks only chat completions, and not the API "${api}"`);
}

function constantsOf({ launch }: Manifest, scenario: ScenarioSpec | undefined, rule: RuleVerdict): string[] {
  const variables = Object.entries({ ...launch.environment, ...launch.profiles?.[scenario?.profile ?? ""] });
  const constants = {
    RULE: rule.id,
    SYMPTOM: headlineOf(rule),
    PROMISE: rule.promise,
    EXPECTED: rule.expected,
    FOUND_AT_FIRST: rule.found,
    ARGUMENTS: launch.python?.args,
    ENVIRONMENT: Object.fromEntries(variables.filter(([, value]) => value !== null)),
    READY_PATH: launch.ready?.path ?? launch.readyPath,
    HEADERS: launch.keyCheck?.headers ?? {},
    UNSTEADY: UNSTEADY.source,
  };
  return Object.entries(constants).map(([name, value]) => `${name} = ${literal(value)}`);
}

function assemble(constants: readonly string[], body: string): string {
  const parts = PARTS.filter(([, use]) => use.test(body)).map(([file]) =>
    readFileSync(built(`programs/repro/${file}.py`), "utf8"),
  );
  const importLine = /^(?:import|from) .*\n/gm;
  const imports = [...new Set(parts.flatMap((part) => part.match(importLine) ?? []))].sort();
  const sections = [
    INTRODUCTION,
    constants.join("\n"),
    `def reproduce():\n${indented(body)}`,
    `# All that follows is the same for any fault.\n\n${imports.join("").trim()}`,
    ...parts.map((part) => part.replace(importLine, "").trim()),
  ];
  return `${sections.join("\n\n\n")}\n`;
}

/** Throws `NotExportable`. */
export function reproScript(failed: Case): string {
  const { manifest, code } = parseBundle(failed.bundle);
  if (!manifest.launch.python) throw new NotExportable("the contract's server is not started by Python");
  const failing = failingOf(failed);
  const { recording, failure } = failing;
  const entries = recording.map(({ entry }) => entry).filter((entry) => "scenario" in entry && entry.scenario !== null);
  checkNeeds(recording, stepsToward({ entries }, failure.entries));

  const signs = findSigns(failing);
  if (signs.length === 0) {
    throw new NotExportable("the failure rests on no single value, but on the order or the timing of several steps");
  }
  const allFlows = flowsIn(stepsOf({ entries }, failure.entries), sourcesIn(recording), code);
  const steps = stepsFor(entries, signs, failure.entries, allFlows);
  checkNeeds(recording, steps);
  const flows = allFlows.filter((flow) => steps.some((step) => isUsedBy(step, flow)));
  const args = new Arguments(flows, manifest.launch.keyCheck?.headers ?? {});
  const body = new Body({ entries, steps, flows, signs, args, cited: failure.entries }).write();
  if (body.length > MAX_BODY_LENGTH)
    throw new NotExportable("its steps send more data than a readable script can hold");
  const scenario = manifest.scenarios.find(({ id }) => id === scenarioOfRule(failed.rule.id));
  return assemble(constantsOf(manifest, scenario, failed.rule), body);
}
