/** The host's side of a bundle. The verifier and the judge both play scenarios through this file. It is in no bundle. */
import { setImmediate } from "node:timers/promises";
import { compileFunction } from "node:vm";
import { inflateRawSync } from "node:zlib";
import { Ajv } from "ajv";
import { Blocked, messageOf, orBlock } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { Lanes } from "../../evidence-schema/lanes.ts";
import { type Manifest, parseBundle } from "../../evidence-schema/manifest.ts";
import { Action, type Entry, scenarioOf } from "../../evidence-schema/record.ts";
import { type Ending, EXPORTS, type Host, MAX_INFLATED_BYTES, type Performance, type Program } from "./program.ts";
import type { Validate } from "./schema.ts";

const ajv = new Ajv({ allowUnionTypes: true });

export const validate: Validate = (definition, value) => {
  const conforms = ajv.compile(definition);
  if (conforms(value)) return undefined;
  const [problem] = conforms.errors ?? [];
  return `${problem?.instancePath || "it"} ${problem?.message}`;
};

export function inflate(bytes: string): string {
  return inflateRawSync(Buffer.from(bytes, "latin1"), { maxOutputLength: MAX_INFLATED_BYTES }).toString("latin1");
}

/** Runs a bundle's script with all the rights of this process. */
function evaluate(code: string): Program {
  return compileFunction(`${code}\nreturn ${EXPORTS}.default;`, [], { filename: "bundle.js" })() as Program;
}

export interface Contract {
  readonly manifest: Manifest;
  readonly program: Program;
}

/** By digest. Each load would compile its schemas again. */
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
  const contract = { manifest, program: orBlock("contract-error", "The bundle does not load", () => evaluate(code)) };
  loaded.set(approvedDigest, contract);
  for (const digest of [...loaded.keys()].slice(0, -MAX_LOADED)) loaded.delete(digest);
  return contract;
}

/** Feeds a record to the scenarios, one entry at a time, and hands on the actions that they take. */
export class Player {
  /** Those under way, by scenario. One that has ended is let go, and its entries with it. */
  private readonly performances = new Map<string, Performance>();
  private readonly begins = new Map<string, number>();
  private readonly takes = new Map<number, Pick<Performance, "ending">>();
  private readonly lanes = new Lanes();
  private readonly host: Omit<Host, "nonce">;

  constructor(
    private readonly program: Program,
    private readonly seed: string,
    { deadlines }: Configuration,
    submit: Host["submit"],
    private readonly onTimeout: (scenario: string, fromMs: number, toMs: number) => void = () => {},
  ) {
    // The gateway would refuse it too, but would take the contract's mistake for the verifier's.
    const checked: Host["submit"] = (action, pauseMs) => {
      const { error } = Action.safeParse(action);
      if (error) throw new Error(`the step "${action.label}" is malformed: ${messageOf(error)}`);
      submit(action, pauseMs);
    };
    this.host = { waitMs: deadlines.wait * 1000, validate, submit: checked };
  }

  /**
   * Each `drive` must run as far as it can before the next entry, so that its actions depend on the record's order alone.
   * If one moves on, this gives what to wait for.
   */
  feed(entry: Entry): Promise<void> | undefined {
    this.lanes.note(entry);
    if (entry.kind === "begin") {
      const nonce = (text: string): string => sha256(`${this.seed}${entry.retake ? "+" : ""}/${text}`).slice(0, 16);
      const timedOut = (fromMs: number, toMs: number): void => this.onTimeout(entry.scenario, fromMs, toMs);
      const performance = this.program.play(entry.scenario, { ...this.host, nonce, timedOut });
      this.performances.set(entry.scenario, performance);
      this.begins.set(entry.scenario, entry.seq);
      this.takes.set(entry.seq, performance);
    }
    const own = scenarioOf(entry);
    let moved = false;
    for (const scenario of own === null ? this.performances.keys() : [own]) {
      const performance = this.performances.get(scenario);
      if (this.lanes.concerns(entry, scenario) && performance?.deliver(entry)) moved = true;
      if (!performance?.ending) continue;
      this.performances.delete(scenario);
      this.takes.set(this.begins.get(scenario) as number, { ending: performance.ending });
    }
    return moved ? setImmediate() : undefined;
  }

  /** Of the take that began at this entry. */
  ending(begin: number): Ending | undefined {
    return this.takes.get(begin)?.ending;
  }
}
