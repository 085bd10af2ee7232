/** The host's side of a bundle. The verifier and the judge both play scenarios through this file. It is in no bundle. */
import { setImmediate } from "node:timers/promises";
import { compileFunction } from "node:vm";
import { Ajv } from "ajv";
import { Blocked, orBlock } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { type Manifest, parseBundle } from "../../evidence-schema/manifest.ts";
import { type Entry, scenarioOf } from "../../evidence-schema/record.ts";
import { type Ending, EXPORTS, type Host, type Performance, type Program } from "./program.ts";
import type { Validate } from "./schema.ts";

const ajv = new Ajv({ allowUnionTypes: true });

export const validate: Validate = (definition, value) => {
  const conforms = ajv.compile(definition);
  if (conforms(value)) return undefined;
  const [problem] = conforms.errors ?? [];
  return `${problem?.instancePath || "it"} ${problem?.message}`;
};

/** Runs a bundle's script with all the rights of this process. */
function evaluate(code: string): Program {
  return compileFunction(`${code}\nreturn ${EXPORTS}.default;`, [], { filename: "bundle.js" })() as Program;
}

export interface Contract {
  readonly manifest: Manifest;
  readonly program: Program;
}

/** The digest comes first: bytes that nobody approved are not even parsed. */
export function loadBundle(bytes: Buffer, approvedDigest: string): Contract {
  if (sha256(bytes) !== approvedDigest) {
    throw new Blocked("bundle-unavailable", `The bundle is ${sha256(bytes)}, but ${approvedDigest} is approved.`);
  }
  const { manifest, code } = parseBundle(bytes);
  return { manifest, program: orBlock("contract-error", "The bundle does not load", () => evaluate(code)) };
}

/** Feeds a record to the scenarios, one entry at a time, and hands on the actions that they take. */
export class Player {
  private readonly performances = new Map<string, Performance>();
  private readonly host: Host;

  constructor(
    private readonly program: Program,
    seed: string,
    { deadlines }: Configuration,
    submit: Host["submit"],
  ) {
    const nonce = (text: string): string => sha256(`${seed}/${text}`).slice(0, 16);
    this.host = { waitMs: deadlines.wait * 1000, validate, nonce, submit };
  }

  async feed(entry: Entry): Promise<void> {
    if (entry.kind === "begin") this.performances.set(entry.scenario, this.program.play(entry.scenario, this.host));
    const scenario = scenarioOf(entry);
    const audience = scenario === null ? [...this.performances.values()] : [this.performances.get(scenario)];
    const moved = audience.filter((performance) => performance?.deliver(entry));
    // Each `drive` runs as far as it can before the next entry, so its actions depend on the record's order alone.
    if (moved.length > 0) await setImmediate();
  }

  ending(scenario: string): Ending | undefined {
    return this.performances.get(scenario)?.ending;
  }
}
