/**
 * The host's side of a bundle. The verifier and the judge both play scenarios through this file.
 * No bundle contains this file.
 */
import { setImmediate } from "node:timers/promises";
import { compileFunction } from "node:vm";
import { inflateRawSync } from "node:zlib";
import { Blocked, messageOf, orBlock } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { Lanes } from "../../evidence-schema/lanes.ts";
import { type Manifest, parseBundle } from "../../evidence-schema/manifest.ts";
import { Action, type Entry, scenarioOf } from "../../evidence-schema/record.ts";
import { WatchedGlobals } from "./host-globals.ts";
import { validate } from "./host-schemas.ts";
import { BUNDLE_FILE } from "./places.ts";
import { type Ending, EXPORTS, type Host, MAX_INFLATED_BYTES, type Program, type ScenarioPlay } from "./program.ts";

export { validate };

export function inflate(bytes: string): string {
  return inflateRawSync(Buffer.from(bytes, "latin1"), { maxOutputLength: MAX_INFLATED_BYTES }).toString("latin1");
}

/** Runs a bundle's script with all the rights of this process. */
function evaluate(code: string, { standIns }: WatchedGlobals): Program {
  const script = compileFunction(`${code}\nreturn ${EXPORTS}.default;`, [...standIns.keys()], {
    filename: BUNDLE_FILE,
  });
  return script(...standIns.values()) as Program;
}

export interface Contract {
  readonly manifest: Manifest;
  readonly program: Program;
  /** The first clock, or the like, that the bundle's code has read so far. */
  unrepeatableUse(): string | undefined;
}

/** The contracts that were loaded last, by digest. Loading a bundle again would compile its schemas again. */
const loaded = new Map<string, Contract>();
const MAX_LOADED = 8;

/** The digest comes first: bytes that nobody approved are not even parsed. */
export function loadBundle(bytes: Buffer, approvedDigest: string): Contract {
  if (sha256(bytes) !== approvedDigest) {
    throw new Blocked("bundle-unavailable", `The bundle is ${sha256(bytes)}, but ${approvedDigest} is approved.`);
  }
  const known = loaded.get(approvedDigest);
  if (known) return known;
  const { manifest, code } = parseBundle(bytes);
  const globals = new WatchedGlobals();
  const program = orBlock("contract-error", "The bundle does not load", () => evaluate(code, globals));
  const contract = { manifest, program, unrepeatableUse: () => globals.firstUse };
  loaded.set(approvedDigest, contract);
  const oldest = [...loaded.keys()].slice(0, -MAX_LOADED);
  for (const digest of oldest) loaded.delete(digest);
  return contract;
}

type Begin = Extract<Entry, { kind: "begin" }>;

/** An isolated retry gets other nonces than the first play, whose cues the provider still knows. */
export function nonceOf(seed: string, { retake }: Begin, text: string): string {
  return sha256(`${retake ? `${seed}+` : seed}/${text}`).slice(0, 16);
}

/** Feeds a record to the scenarios, one entry at a time, and hands on the actions that they take. */
export class Player {
  /** By scenario. A play that has ended is removed, which frees its entries. */
  private readonly underWay = new Map<string, { readonly begin: number; readonly play: ScenarioPlay }>();
  /** Every play, by the number of its `begin` entry. Of a play that has been removed above, only the ending is kept. */
  private readonly plays = new Map<number, Pick<ScenarioPlay, "ending">>();
  private readonly lanes = new Lanes();
  private readonly host: Omit<Host, "nonce">;

  constructor(
    private readonly program: Program,
    private readonly seed: string,
    { deadlines }: Configuration,
    submit: Host["submit"],
    private readonly onTimeout: (scenario: string, fromMs: number, toMs: number) => void = () => {},
  ) {
    // The gateway would refuse a malformed action too, but would blame the verifier for the contract's mistake.
    const checked: Host["submit"] = (action, pauseMs) => {
      const { error } = Action.safeParse(action);
      if (error) throw new Error(`the step "${action.label}" is malformed: ${messageOf(error)}`);
      submit(action, pauseMs);
    };
    this.host = { waitMs: deadlines.wait * 1000, validate, submit: checked };
  }

  /**
   * Each `drive` must run as far as it can before the next entry, so that its actions depend on the record's order
   * alone.
   * If a `drive` moves on, this gives a promise to wait for.
   */
  feed(entry: Entry): Promise<void> | undefined {
    this.lanes.note(entry);
    if (entry.kind === "begin") this.begin(entry);
    const owner = scenarioOf(entry);
    const scenarios = owner === null ? this.underWay.keys() : [owner];
    let anyMoved = false;
    for (const scenario of scenarios) {
      const moved = this.deliver(entry, scenario);
      anyMoved ||= moved;
    }
    return anyMoved ? setImmediate() : undefined;
  }

  /** How the play that began at this entry has ended. Undefined while the play is under way. */
  ending(begin: number): Ending | undefined {
    return this.plays.get(begin)?.ending;
  }

  private begin(entry: Begin): void {
    const { scenario, seq } = entry;
    const nonce = (text: string): string => nonceOf(this.seed, entry, text);
    const timedOut = (fromMs: number, toMs: number): void => this.onTimeout(scenario, fromMs, toMs);
    const play = this.program.play(scenario, { ...this.host, nonce, timedOut });
    this.underWay.set(scenario, { begin: seq, play });
    this.plays.set(seq, play);
  }

  /** Gives whether the scenario's `drive` moves on. */
  private deliver(entry: Entry, scenario: string): boolean {
    const current = this.underWay.get(scenario);
    if (!current) return false;
    const { begin, play } = current;
    const moved = this.lanes.concerns(entry, scenario) ? play.deliver(entry) : false;
    if (play.ending) {
      this.underWay.delete(scenario);
      this.plays.set(begin, { ending: play.ending });
    }
    return moved;
  }
}
