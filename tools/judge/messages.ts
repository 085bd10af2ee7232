/**
 * What passes between the judge's process and its parent, and between the follower's process and its parent.
 * The judge's process can open no file, so it asks for the evidence.
 */
import * as z from "zod";
import type { Cause } from "../../evidence-schema/blocked.ts";
import type { Bulk } from "../../evidence-schema/bulk.ts";
import { Preview } from "../../evidence-schema/preview.ts";
import { Verdict } from "../../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../../judge/options.ts";

/** The parent's first message. */
export interface Case {
  /** A small file comes whole. A large one is asked for in pieces. */
  readonly files: ReadonlyMap<string, Buffer | Omit<Bulk, "read">>;
  /** Public keys, in PEM. */
  readonly owners: readonly string[];
  /** By digest. */
  readonly bundles: ReadonlyMap<string, Buffer>;
  readonly options: Omit<JudgeOptions, "owners" | "bundle">;
  /** A bundle that nobody has approved. With it, the answer is a preview of its rules, and no verdict. */
  readonly draft?: Buffer;
}

/** The parent's answer to `read`. With neither bytes nor a flaw, the file has ended. */
export interface Piece {
  readonly reading: number;
  readonly bytes?: Buffer | undefined;
  readonly flaw?: Cause;
}

/** A bundle's code runs in the judge's process, so the parent parses all that comes from there. */
export const FromJudge = z.discriminatedUnion("kind", [
  /** Asks for the next piece of a file. Each pass over a file has a `reading` of its own. */
  z.object({ kind: z.literal("read"), name: z.string(), reading: z.int() }),
  z.object({ kind: z.literal("verdict"), verdict: Verdict }),
  z.object({ kind: z.literal("preview"), preview: Preview }),
  z.object({ kind: z.literal("wrong-usage"), message: z.string() }),
]);
export type FromJudge = z.infer<typeof FromJudge>;

/** The one message to the follower. It answers with a `ScenarioVerdict` for each play that ends. */
export interface RunToFollow {
  /** The public key, in PEM. */
  readonly owner: string;
  /** The envelopes of these two statements. */
  readonly approval: string;
  readonly binding: string;
  /** The path of the bundle. */
  readonly bundle: string;
  /** The folder into which the controller writes the evidence. */
  readonly folder: string;
}
