/** The steps that lead to a failure, made from the record. */
import { type Action, type Entry, isAction } from "../evidence-schema/record.ts";
import { groupBy } from "./groups.ts";
import { isObject, jsonOf } from "./json.ts";
import type { Play } from "./plays.ts";

export interface Step {
  readonly action: Entry & Action;
  /** The reply, the frames, or the outcome of a control. */
  readonly answers: readonly Entry[];
  /** The earlier rounds, if the step is the last round of a poll. */
  readonly rounds: readonly Step[];
}

/** With more steps than this, those on other conversations, files and the like are left out. */
const MANY_STEPS = 40;

/** More requests than this to the route of a refusal are taken for a table, whose rows do not depend on each other. */
const MAX_VARIANTS = 8;

/** Ids, and the nonces with which a scenario names its things. */
const NAME = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}/g;

export function replyOf({ answers }: Step): Extract<Entry, { kind: "reply" }> | undefined {
  return answers.find((answer) => answer.kind === "reply");
}

export function isLook({ action }: Step): boolean {
  return action.kind === "read" || (action.kind === "request" && action.method === "GET");
}

export function isRefused(step: Step): boolean {
  return (replyOf(step)?.status ?? 0) >= 400;
}

/** A field of the reply that tells how far the server has come, such as `execution_status`. */
export function progressIn(step: Step): [name: string, value: string] | undefined {
  const reply = replyOf(step);
  const body = reply && isLook(step) ? jsonOf(reply.body) : null;
  const members = isObject(body) ? Object.entries(body) : [];
  const [name, value] = members.find(([key]) => /(^|_)(status|state)$/.test(key)) ?? [];
  return name !== undefined && typeof value === "string" ? [name, value] : undefined;
}

export function hasEntry({ action, answers }: Step, seqs: readonly number[]): boolean {
  return [action, ...answers].some(({ seq }) => seqs.includes(seq));
}

/** Every step. A look that is repeated with no change in between is a poll, and stands where its last round does. */
export function stepsOf({ entries }: Pick<Play, "entries">, cited: readonly number[] = []): Step[] {
  const byNumber = groupBy(entries, (entry) => ("step" in entry ? `${entry.step}` : "none"));
  const steps = new Set<Step>();
  const lastLooks = new Map<string, Step>();
  for (const [action, ...answers] of byNumber.values()) {
    if (!action || !isAction(action)) continue;
    const look = isLook({ action, answers, rounds: [] }) && "path" in action && `${action.label} ${action.path}`;
    const earlier = look ? lastLooks.get(look) : undefined;
    const isRepeat = earlier !== undefined && !hasEntry(earlier, cited);
    const step = { action, answers, rounds: isRepeat ? [...earlier.rounds, { ...earlier, rounds: [] }] : [] };
    if (isRepeat) steps.delete(earlier);
    steps.add(step);
    if (look) lastLooks.set(look, step);
    else if (action.kind !== "script") forgetLooksAt(action, lastLooks);
  }
  return [...steps];
}

function namesIn(value: unknown): string[] {
  return (JSON.stringify(value).match(NAME) ?? []).map((name) => name.replaceAll("-", ""));
}

/** A change ends the polls of the things that it names. A change that names nothing ends all polls. */
function forgetLooksAt(change: Action, lastLooks: Map<string, Step>): void {
  const names = namesIn(change);
  for (const [key, { action }] of lastLooks) {
    const own = namesIn(action);
    if (names.length === 0 || own.length === 0 || own.some((name) => names.includes(name))) lastLooks.delete(key);
  }
}

/** The names that the server gave in its answers to this step, and that another step uses. */
function namesGivenBy(step: Step, firstGivers: ReadonlyMap<string, Step>): string[] {
  return [...firstGivers].flatMap(([name, giver]) => (giver === step ? name : []));
}

/** For each name that an action has from an earlier reply, the step of that reply. */
function giversOf(steps: readonly Step[]): Map<string, Step> {
  const firstSeenIn = new Map<string, Step | "an action">();
  const givers = new Map<string, Step>();
  for (const step of steps) {
    for (const name of namesIn(step.action)) {
      const origin = firstSeenIn.get(name) ?? "an action";
      firstSeenIn.set(name, origin);
      if (origin !== "an action") givers.set(name, origin);
    }
    for (const name of namesIn(replyOf(step)?.body.text ?? "")) if (!firstSeenIn.has(name)) firstSeenIn.set(name, step);
  }
  return givers;
}

/** The steps that share a name with a decisive step, directly or through other steps, and those that name nothing. */
function onSameThings(steps: readonly Step[], decisive: readonly Step[]): Step[] {
  const givers = giversOf(steps);
  const namesOf = new Map(steps.map((step) => [step, [...namesIn(step.action), ...namesGivenBy(step, givers)]]));
  const wanted = new Set(decisive.flatMap((step) => namesOf.get(step) ?? []));
  const sharesName = (step: Step): boolean => namesOf.get(step)?.some((name) => wanted.has(name)) ?? false;
  for (let known = -1; known < wanted.size; ) {
    known = wanted.size;
    for (const step of steps.filter(sharesName)) for (const name of namesOf.get(step) ?? []) wanted.add(name);
  }
  return steps.filter((step) => sharesName(step) || namesOf.get(step)?.length === 0);
}

/** False only if both name things, and no thing is named by both. */
function mayConcern({ action }: Step, decisive: readonly Step[]): boolean {
  const own = namesIn(action);
  const theirs = decisive.flatMap((step) => namesIn(step.action));
  return own.length === 0 || theirs.length === 0 || own.some((name) => theirs.includes(name));
}

function routeOf({ action }: Step): string {
  return action.kind === "request" ? `${action.method} ${action.path.replace(/\?.*/, "")}` : `step ${action.step}`;
}

/**
 * The steps up to the last of these entries, without those that have no part in the failure: a look that is no wait,
 * a refused request on other things, and the other rows of a table of requests.
 */
export function stepsToward(
  play: Pick<Play, "entries">,
  cited: readonly number[],
  alsoMatters = (_step: Step): boolean => false,
): Step[] {
  const last = Math.max(...cited);
  const steps = stepsOf(play, cited).filter(({ action }) => action.seq <= last && action.kind !== "end");
  const decisive = steps.filter((step) => hasEntry(step, cited));
  const endsInRefusal = decisive.length > 0 && decisive.every(isRefused);
  const variants = steps.filter((step) => decisive.some((other) => routeOf(other) === routeOf(step)));
  const givers = new Set(giversOf(steps).values());
  // A write that got 5xx may have been carried out in part.
  const mayHaveBrokenRead = (step: Step): boolean => (replyOf(step)?.status ?? 0) >= 500 && decisive.every(isLook);
  const matters = (step: Step): boolean => {
    if (decisive.includes(step) || givers.has(step) || alsoMatters(step)) return true;
    if (isRefused(step))
      return (!endsInRefusal || mayHaveBrokenRead(step)) && !isLook(step) && mayConcern(step, decisive);
    if (endsInRefusal && variants.length > MAX_VARIANTS && variants.includes(step)) return false;
    return !isLook(step) || step.rounds.length > 0 || progressIn(step) !== undefined;
  };
  const needed = steps.filter(matters);
  return needed.length > MANY_STEPS && decisive.length > 0 ? onSameThings(needed, decisive) : needed;
}
