/** The steps that lead to a failure, in words. */

import { isObject, type Json, jsonOf } from "../behaviour/json.ts";
import { type Play, playsIn } from "../behaviour/plays.ts";
import { hasEntry, progressIn, replyOf, type Step, stepsOf, stepsToward } from "../behaviour/steps.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import type { ModelReply } from "../evidence-schema/provider.ts";
import { type Entry, isAction } from "../evidence-schema/record.ts";
import { scenarioOfRule } from "../evidence-schema/selection.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { wordsOf } from "./excerpt.ts";
import type { Told } from "./page-data.ts";
import { brief, clip, count, withNames } from "./text.ts";

const BODY_LENGTH = 240;
/** Of more steps than this, the first ones are left out. */
const MAX_TOLD = 200;

/** A thing that the server has made is called by the label of the step that made it: `‹chat›` for `chat:create`. */
function namesOfIds(play: Pick<Play, "entries">): Record<string, string> {
  const names = new Map<string, string>();
  for (const step of stepsOf(play)) {
    const reply = replyOf(step);
    const body = reply?.status === 201 ? jsonOf(reply.body) : null;
    const id = isObject(body) ? body.id : undefined;
    if (typeof id === "string" && !names.has(id)) names.set(id, step.action.label.replace(/:create$/, ""));
  }
  return Object.fromEntries(names);
}

/** The settings that only lead the server to the provider are the same in every request, and would fill the line. */
function withoutModelSettings(_name: string, value: Json): Json {
  const isOfProvider = isObject(value) && Object.values(value).includes("{{provider-key}}");
  return isOfProvider ? "the scripted model" : value;
}

function bodyText(text: string | undefined): string {
  if (text === undefined || text === "{}") return "";
  const value = jsonOf({ text });
  return typeof value === "string" ? value : JSON.stringify(value, withoutModelSettings);
}

function replyText(reply: ModelReply): string {
  const when = reply.held ? ", but only when told to" : "";
  switch (reply.kind) {
    case "text":
      return `say ${JSON.stringify(reply.text)}${when}`;
    case "stream":
      return `stream ${JSON.stringify(reply.pieces)}${reply.end === "stop" ? "" : ` and break off`}${when}`;
    case "tool":
      return `call ${[reply, ...(reply.more ?? [])].map((call) => `${call.name} ${call.arguments}`).join(" and ")}${when}`;
    case "error":
      return `fail with ${reply.status}${when}`;
    case "raw":
      return `${reply.body === null ? "drop the connection" : `send ${JSON.stringify(reply.body)}`}${when}`;
  }
}

/** What is done, and what is sent with it. */
function doingOf({ action, rounds }: Step): [string, string] {
  switch (action.kind) {
    case "request":
      return [`${rounds.length > 0 ? "Wait, and then " : ""}${wordsOf(action)[0].slice(2)}`, bodyText(action.body)];
    case "stream":
      return [wordsOf(action)[0].slice(2), bodyText(action.body)];
    case "open":
      return [`Open the socket "${action.label}" at ${action.path}`, ""];
    case "send":
      return [`Send on "${action.label}":`, action.text];
    case "close":
      return [`Close "${action.label}"`, ""];
    case "stall":
      return [`Stop reading "${action.label}"`, ""];
    case "script": {
      const replies = [...action.replies, ...(action.otherwise ? [action.otherwise] : [])];
      return [`When it is asked ${action.cue}, have the model`, replies.map(replyText).join(", then ")];
    }
    case "release":
      return [`Let the held answer to ${action.cue} go`, ""];
    case "read":
      return [`Read the file ${action.path}`, ""];
    case "restart":
      return ["Kill the server, and start it again", wordsOf(action)[1]];
    case "peer":
      return [`Serve a ${action.peer.kind} peer at {{provider-url}}/sites/${action.cue}:`, JSON.stringify(action.peer)];
    case "site":
      return [`Serve a site at {{provider-url}}/sites/${action.cue}:`, Object.keys(action.site.pages).join(", ")];
    case "knock":
      return [`Ask the site ${action.cue} for ${action.path}`, ""];
    case "disk":
      return [action.full ? "Fill the disk" : "Free the disk", ""];
    case "client":
      return ["Run this program with the released client:", action.program];
    default:
      return wordsOf(action);
  }
}

function outcomeOf(step: Step, cited: readonly number[]): string | undefined {
  const { action, answers } = step;
  const reply = replyOf(step);
  const done = answers.find((answer) => answer.kind === "done");
  if (reply) {
    const detail = progressIn(step)?.join(" ") ?? (hasEntry(step, cited) ? reply.body.text : "");
    return `${reply.status} ${clip(brief(detail.slice(0, 2000)), BODY_LENGTH)}`.trim();
  }
  if (action.kind === "request") return "no reply";
  if (action.kind === "read") return done?.found ? clip(JSON.stringify(done.found.text), BODY_LENGTH) : "no such file";
  const frames = answers.filter(({ kind }) => kind === "frame").length;
  return frames > 0 ? count(frames, "frame") : undefined;
}

function toldOfStep(step: Step, cited: readonly number[]): Told {
  const [doing, sent] = doingOf(step);
  const outcome = outcomeOf(step, cited);
  const text = `${clip(doing, BODY_LENGTH)} ${clip(sent, 2 * BODY_LENGTH)}`.trim();
  const isShownByFrame = step.answers.some(({ kind, seq }) => kind === "frame" && cited.includes(seq));
  const shows = hasEntry(step, cited) && !isShownByFrame;
  return { seq: step.action.seq, text: outcome ? `${text} → ${outcome}` : text, shows };
}

/** What the server does by itself is told only where the failure cites it. */
function toldOfEvent(entry: Entry): Told {
  const [what, content] = wordsOf(entry);
  const on = entry.kind === "frame" ? `On "${entry.label}" ` : "";
  const text = `${on}${what} ${clip(brief(content.slice(0, 2000)), BODY_LENGTH)}`.trim();
  return { seq: entry.seq, text: entry.kind === "model-call" ? `The server makes ${text}` : text, shows: true };
}

/** A script with no reply only tells the provider whose calls these are. */
function saysSomething({ action }: Step): boolean {
  return action.kind !== "script" || action.replies.length > 0 || action.otherwise !== undefined;
}

export function tellSteps(play: Play, cited: readonly number[]): Told[] {
  const steps = stepsToward(play, cited).filter(saysSomething);
  const isEvent = (entry: Entry): boolean => entry.kind === "frame" || !(isAction(entry) || "step" in entry);
  const events = play.entries.filter((entry) => cited.includes(entry.seq) && isEvent(entry));
  const told = [...steps.map((step) => toldOfStep(step, cited)), ...events.map(toldOfEvent)];
  const names = namesOfIds(play);
  return told
    .sort((a, b) => a.seq - b.seq)
    .slice(-MAX_TOLD)
    .map((each) => ({ ...each, text: withNames(each.text, names) }));
}

/** Whether the failure cites an entry of this play. Otherwise the failure is of another play of the scenario. */
export function isShownIn({ entries }: Play, rule: RuleVerdict): boolean {
  return entries.some(({ seq }) => rule.entries?.includes(seq));
}

export interface StepsOfFailures {
  /** By rule. A failure that cites no entry of its scenario has no steps, and neither has one in a damaged record. */
  readonly steps: Map<string, Told[]>;
  /** What the steps call each id. */
  readonly names: Record<string, string>;
}

export async function stepsOfFailures(failures: readonly RuleVerdict[], evidence: Evidence): Promise<StepsOfFailures> {
  const steps = new Map<string, Told[]>();
  const names: Record<string, string> = {};
  if (failures.length === 0) return { steps, names };
  try {
    for await (const play of playsIn(evidence, new Set(failures.map(({ id }) => scenarioOfRule(id))))) {
      const own = failures.filter((rule) => scenarioOfRule(rule.id) === play.scenario && isShownIn(play, rule));
      for (const { id, entries = [] } of own) steps.set(id, tellSteps(play, entries));
      Object.assign(names, namesOfIds(play));
    }
  } catch (error) {
    // The verdict reports the damage already.
    if (!(error instanceof Blocked)) throw error;
  }
  return { steps, names };
}
