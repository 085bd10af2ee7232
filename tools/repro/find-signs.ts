/**
 * Finds the signs of a failure. A rule is code that a script cannot run, so the rule is probed: a part of the record
 * is a sign if the rule says something else once that part is changed.
 */
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../behaviour/groups.ts";
import { isObject, type Json, type JsonObject } from "../../behaviour/json.ts";
import { isAction } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import type { Recording } from "../qualify/recording.ts";
import { changedAt, childrenOf, describePath, EACH, leavesOf, type Path, pick } from "./paths.ts";
import { ascending, hasText, isAlike, isTelling, type Sign, showsIn } from "./signs.ts";
import { type Source, sourceOf, sourcesIn, sourceUntil, withValue } from "./sources.ts";

export interface Failing {
  readonly recording: Recording;
  readonly failure: Extract<Finding, { result: "fail" }>;
  /** Applies the rule, with no schema checked, so that a change counts only if the rule reads what was changed. */
  check(recording: Recording): Finding;
  /** The recording after the edits that the contract gives to mend it, if it gives any. */
  readonly mended: Recording | undefined;
}

/** A longer text is unlikely to come again to the letter. */
const MAX_SIGN_LENGTH = 300;
const EXCERPT_LENGTH = 40;
const MIN_TEXT_LENGTH = 4;
const PROMPT_MS = 2000;
const MAX_PROBES = 2000;

function otherThan(value: Json): Json {
  if (typeof value === "number") return value + 1;
  if (typeof value === "boolean") return !value;
  if (Array.isArray(value)) return value.length > 0 ? value.map(otherThan) : [{ name: "altered" }];
  if (!isObject(value)) return "altered";
  const members = Object.entries(value).map(([name, inner]) => [name, otherThan(inner)]);
  return members.length > 0 ? Object.fromEntries(members) : { altered: {} };
}

/** The quoted texts of a message, and its words that hold a nonce. */
function textsIn(message: string): string[] {
  const quoted = [...message.matchAll(/"((?:[^"\\]|\\["\\n]){4,})"/g)].map(([text]) =>
    String(JSON.parse(text.replace(/\p{Cc}/gu, " "))),
  );
  return [...new Set([...quoted, ...(message.match(/[\w-]+-[0-9a-f]{16}|\{\{[a-z-]+\}\}/g) ?? [])])];
}

/** The number of a model call is kept, since the calls of one script are different steps of a run. */
function general(path: Path): Path {
  return path.map((key, depth) => (typeof key === "number" && !(depth === 1 && path[0] === "calls") ? EACH : key));
}

class Probe {
  private probes = 0;

  constructor(
    private readonly failing: Failing,
    private readonly source: Source,
  ) {}

  signs(): Sign[] {
    const { source, failing } = this;
    const { status, text } = source.value;
    // The body of an error says the same in other words, which differ from run to run.
    const failsByStatus = Number(status) >= 400 && failing.failure.found.includes(String(status));
    if (failsByStatus) return [{ source, path: ["status"], test: "equals", value: status ?? null }];
    const failsByFile =
      typeof text === "string" && !this.matters(["text"], otherThan) && this.matters(["text"], () => null);
    if (failsByFile) return [{ source, path: ["text"], test: "exists", value: null }];
    const signs = this.signsOfLeaves();
    // A text that stands in several places matters in none of them alone.
    return signs.length > 0 ? signs : this.signsOfTexts([]);
  }

  /** Whether the rule would fail in the same way whatever the source held. */
  ignoresContent(): boolean {
    return Object.keys(this.source.value).every((name) => !this.matters([name], otherThan));
  }

  /** The texts that the failure names, and that it needs at this place. */
  private signsOfTexts(path: Path): Sign[] {
    const { source, failing } = this;
    const without = (text: string) => (old: Json) =>
      leavesOf(old).reduce<Json>(
        (rest, [at, leaf]) =>
          typeof leaf === "string" && leaf.includes(text) ? changedAt(rest, at, () => leaf.replaceAll(text, "")) : rest,
        old,
      );
    const named = textsIn(failing.failure.found);
    const texts = named.length > 0 ? named : [failing.failure.found].filter(({ length }) => length >= MIN_TEXT_LENGTH);
    const needed = texts.filter((text) => hasText(pick(source.value, path), text) && this.matters(path, without(text)));
    return needed.map((value) => ({ source, path, test: "contains", value }));
  }

  private signsOfLeaves(): Sign[] {
    const leaves = this.readLeaves(this.source.value, []);
    const groups = [...groupBy(leaves, (path) => describePath(general(path))).values()];
    const unsorted = groups.flatMap(([first = []]) => this.signOfOrder(general(first)));
    if (unsorted.length > 0) return unsorted;
    return groups.flatMap((paths) => this.signsAt(general(paths[0] ?? []), paths));
  }

  private findingWith(path: Path, change: (old: Json) => Json): Finding {
    this.probes += 1;
    const value = changedAt(this.source.value, path, change) as JsonObject;
    return this.failing.check(withValue(this.failing.recording, this.source, value));
  }

  private matters(path: Path, change: (old: Json) => Json): boolean {
    const finding = this.findingWith(path, change);
    return !isDeepStrictEqual(finding, this.failing.failure);
  }

  /** Goes down only where a change matters. */
  private readLeaves(value: Json, path: Path): Path[] {
    if (this.probes > MAX_PROBES) return [];
    if (path.length > 0 && !this.matters(path, otherThan)) return [];
    const children = childrenOf(value);
    return children.length > 0 ? children.flatMap(([key, inner]) => this.readLeaves(inner, [...path, key])) : [path];
  }

  private signOfOrder(path: Path): Sign[] {
    const items = pick(this.source.value, path);
    if (!path.includes(EACH) || !Array.isArray(items)) return [];
    if (!items.every((item) => typeof item === "number" || /^\d{4}-\d\d-\d\dT/.test(String(item)))) return [];
    const sorted = ascending(items);
    const isMendedBySorting = this.findingWith(path, () => sorted.shift() ?? null).result === "pass";
    return isMendedBySorting ? [{ source: this.source, path, test: "is_unsorted", value: null }] : [];
  }

  private signsAt(path: Path, leaves: readonly Path[]): Sign[] {
    const { source, failing } = this;
    const { found } = failing.failure;
    const all = pick(source.value, path);
    // Nearly every rule reads the status, though few fail by it.
    if (describePath(path) === "status" && !found.includes(String(all))) return [];

    const named = this.signsOfTexts(path);
    const values = leaves.map((leaf) => pick(source.value, leaf));
    const isShort = values.every((value) => JSON.stringify(value).length <= MAX_SIGN_LENGTH);
    const isInLongerText = named.length > 0 && !named.some(({ value }) => values.includes(value));
    if (!isShort || isInLongerText) return named;
    const readsAll = !Array.isArray(all) || !path.includes(EACH) || all.length === values.length;
    if (readsAll) return [{ source, path, test: "equals", value: all }];
    const kept = all.filter((item) => values.some((value) => isAlike(item, value)));
    return [{ source, path, test: "includes", value: kept }];
  }
}

/** The sources of the entries that the failure cites. Calls and visits are taken as they were at that time. */
function citedSources({ recording, failure }: Failing, sources: readonly Source[]): Source[] {
  const cited = recording.map(({ entry }) => entry).filter(({ seq }) => failure.entries.includes(seq));
  const closed = cited.flatMap((entry) => (entry.kind === "close" ? entry.label : []));
  return sources.flatMap((source) => {
    const { action, items } = source;
    const last = items.findLast(({ entry }) => cited.includes(entry))?.entry;
    if (last?.kind === "model-call" || last?.kind === "visit") return sourceUntil(source, last.seq);
    // A failure that cites a request, and not its reply, is about the time in which that reply did not come.
    if (action.kind === "request" && !last && cited.includes(action)) {
      const isPrompt = items.some(({ entry }) => entry.kind === "reply" && entry.ms - action.ms < PROMPT_MS);
      return isPrompt ? [] : sourceUntil(source, action.seq);
    }
    const isClosed = (action.kind === "open" || action.kind === "stream") && closed.includes(action.label);
    return last || isClosed || (cited.includes(action) && action.kind !== "script") ? source : [];
  });
}

/** What the scenario itself has put in, the rule expects, and the source does not have. */
function signsOfAbsence({ recording, failure }: Failing, source: Source): Sign[] {
  const actions = recording.flatMap(({ entry }) => (isAction(entry) ? JSON.stringify({ ...entry, label: "" }) : []));
  const labels = recording.flatMap(({ entry }) => ("label" in entry ? entry.label : []));
  const isPutIn = (text: string): boolean => !labels.includes(text) && actions.some((action) => action.includes(text));
  const absent = textsIn(failure.expected).filter((text) => isPutIn(text) && !hasText(source.value, text));
  const readsText = source.value.status !== null && !/^\d{3}\b/.test(failure.found);
  return readsText ? absent.map((value) => ({ source, path: [], test: "lacks", value })) : [];
}

/** For a failure that rests on whether something happened at all. */
function signsOfOccurrence(failing: Failing, source: Source): Sign[] {
  const { value } = source;
  const list = ["calls", "visits"].find((name) => name in value);
  if (list && !new Probe(failing, source).ignoresContent()) return [];
  if (list) return [{ source, path: [list], test: "at_least", value: [value[list]].flat().length }];
  if ("close" in value) return [{ source, path: ["close"], test: "equals", value: value.close ?? null }];
  return value.status === null ? [{ source, path: ["status"], test: "equals", value: null }] : [];
}

/** The part in which the texts differ, with a little of what comes before it. */
function signOfText(source: Source, path: Path, faulty: string, good: string): Sign {
  const shorter = Math.min(faulty.length, good.length);
  let start = 0;
  while (start < shorter && faulty[start] === good[start]) start += 1;
  let end = 0;
  while (start + end < shorter && faulty.at(-1 - end) === good.at(-1 - end)) end += 1;
  const partOf = (text: string): string =>
    text.slice(Math.max(start - 2, 0), text.length - end).slice(0, EXCERPT_LENGTH);
  const hasOwnPart = !good.includes(partOf(faulty));
  return { source, path, test: hasOwnPart ? "contains" : "lacks", value: partOf(hasOwnPart ? faulty : good) };
}

/** The same sign for any item of a list, since an item's number can differ from run to run. */
function forAnyItem(sign: Sign): Sign {
  const path = general(sign.path);
  const isOfText = sign.test === "contains" || sign.test === "lacks";
  if (isOfText) return { ...sign, path };
  const value = pick(sign.source.value, path);
  const isUsable = path.includes(EACH) && JSON.stringify(value).length <= MAX_SIGN_LENGTH;
  return isUsable ? { ...sign, path, test: "equals", value } : sign;
}

/** The first place at which the mended source differs. */
function signOfDifference(source: Source, faulty: Json, good: Json, path: Path = []): Sign | undefined {
  if (isAlike(faulty, good)) return undefined;
  if (Array.isArray(faulty) && Array.isArray(good) && faulty.length !== good.length) {
    return { source, path, test: "count", value: faulty.length };
  }
  const keys = [...childrenOf(faulty), ...childrenOf(good)].map(([key]) => key);
  if (typeof faulty === "object" && faulty !== null && good !== null) {
    const key = keys.find((each) => !isAlike(pick(faulty, [each]), pick(good, [each])));
    if (key !== undefined) return signOfDifference(source, pick(faulty, [key]), pick(good, [key]), [...path, key]);
  }
  const isLongText = typeof faulty === "string" && faulty.length > MAX_SIGN_LENGTH;
  return isLongText ? signOfText(source, path, faulty, String(good)) : { source, path, test: "equals", value: faulty };
}

/** The source's value in the mended recording. Calls and visits that are cited count up to the scenario's next action. */
function mendedValue({ recording, mended = [] }: Failing, { action, until }: Source): Json {
  const isCut = until !== undefined && "cue" in action;
  const next = isCut ? recording.find(({ entry }) => isAction(entry) && entry.seq > until)?.entry : undefined;
  const end = mended.findIndex(({ entry }) => isAction(entry) && entry.seq === next?.seq);
  return sourceOf(action, end < 0 ? mended : mended.slice(0, end))?.value ?? null;
}

/** Empty if no signs were found that tell this failure from the mended recording. */
export function findSigns(failing: Failing): Sign[] {
  const sources = sourcesIn(failing.recording);
  const cited = citedSources(failing, sources);
  const probed = cited.flatMap((source) => [...new Probe(failing, source).signs(), ...signsOfAbsence(failing, source)]);
  const read = probed.filter(isTelling);
  const signs = (read.length > 0 ? read : cited.flatMap((source) => signsOfOccurrence(failing, source))).filter(
    (sign) => showsIn(sign, sign.source.value),
  );
  if (!failing.mended) return signs;

  const mendedValues = new Map([...cited, ...sources].map((source) => [source, mendedValue(failing, source)]));
  const mendedValueOf = (source: Source): Json => mendedValues.get(source) ?? null;
  if (signs.some((sign) => !showsIn(sign, mendedValueOf(sign.source)))) return signs;
  const tellsApart = (sign: Sign): boolean =>
    isTelling(sign) && showsIn(sign, sign.source.value) && !showsIn(sign, mendedValueOf(sign.source));
  // Of a poll, the last round counts.
  const candidates = [
    ...sources.filter((each) => cited.some(({ action }) => action === each.action)),
    ...sources.toReversed(),
  ];
  const differences = candidates.flatMap(
    (source) => signOfDifference(source, source.value, mendedValueOf(source)) ?? [],
  );
  const difference = differences.flatMap((sign) => [forAnyItem(sign), sign]).find(tellsApart);
  return difference ? [...signs, difference] : [];
}
