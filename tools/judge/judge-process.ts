/** Has evidence judged in a process of its own, so that no bundle's code runs beside the caller's keys. */
import { on } from "node:events";
import { Blocked, causeOf, messageOf, UsageError } from "../../evidence-schema/blocked.ts";
import { piecesOf } from "../../evidence-schema/bulk.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import type { Preview } from "../../evidence-schema/preview.ts";
import { approvalIn, partsOf } from "../../evidence-schema/shards.ts";
import { openAll } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import type { JudgeOptions } from "../../judge/options.ts";
import { type Program, startProgram } from "../roles/process.ts";
import { type Case, FromJudge, type Piece } from "./messages.ts";
import type { PreviewOptions } from "./preview.ts";

/** Many times what the largest evidence takes. A rule that never returns must not hold up a controller for good. */
const DEADLINE_MS = 600_000;

type Answer = Extract<FromJudge, { kind: "verdict" | "preview" }>;

export interface JudgeProcess {
  /** Once. Throws `UsageError` as `judge` does, and `judge-lost` if a second process gives no verdict either. */
  judge(evidence: Evidence, options: JudgeOptions): Promise<Verdict>;
  stop(): Promise<void>;
}

async function caseOf(evidence: Evidence, options: JudgeOptions): Promise<Case> {
  const { owners, current, whole, only, require } = options;
  const bundles = new Map<string, Buffer>();
  for (const { predicate } of await openAll("approval", partsOf(evidence).map(approvalIn), owners)) {
    const bundle = bundles.get(predicate.bundle) ?? options.bundle(predicate.bundle);
    if (bundle) bundles.set(predicate.bundle, bundle);
  }
  const files = [...evidence].map(
    ([name, file]) => [name, Buffer.isBuffer(file) ? file : { length: file.length, digest: file.digest }] as const,
  );
  return { files: new Map(files), owners: owners.map(publicPem), bundles, options: { current, whole, only, require } };
}

async function nextPiece(reading: number, pieces: AsyncGenerator<Buffer>): Promise<Piece> {
  try {
    return { reading, bytes: (await pieces.next()).value };
  } catch (error) {
    return { reading, flaw: causeOf(error) };
  }
}

async function ask({ child, ended, stop }: Program, given: Case, evidence: Evidence): Promise<Answer> {
  // A message to a process that has ended is not sent, and `ended` says why.
  const send = (message: Case | Piece): unknown => child.send(message, () => {});
  const readings = new Map<number, AsyncGenerator<Buffer>>();
  const deadline = setTimeout(stop, DEADLINE_MS);
  try {
    const messages = child.connected ? on(child, "message", { close: ["disconnect"] }) : [];
    if (child.connected) send(given);
    for await (const [sent] of messages) {
      const message = FromJudge.parse(sent);
      if (message.kind === "verdict" || message.kind === "preview") return message;
      if (message.kind === "wrong-usage") throw new UsageError(message.message);
      const pieces = readings.get(message.reading) ?? piecesOf(evidence.get(message.name));
      readings.set(message.reading, pieces);
      send(await nextPiece(message.reading, pieces));
    }
    await ended;
    throw new Error("it ended first");
  } catch (error) {
    if (error instanceof UsageError || error instanceof Blocked) throw error;
    throw new Blocked("judge-lost", `The judge gave no verdict: ${messageOf(error)}`);
  } finally {
    clearTimeout(deadline);
    await stop();
    for (const pieces of readings.values()) await pieces.return(undefined);
  }
}

function start(): Program {
  return startProgram("judge", ["ignore", "ignore", "pipe", "ipc"], { mayRead: [] });
}

/** It can be started before there is evidence, which hides the time that Node takes to load. */
export function startJudge(): JudgeProcess {
  const first = start();
  return {
    async judge(evidence, options) {
      try {
        const given = await caseOf(evidence, options);
        const answer = await ask(first, given, evidence).catch((error: unknown) => {
          if (error instanceof UsageError) throw error;
          return ask(start(), given, evidence);
        });
        if (answer.kind !== "verdict") throw new Blocked("judge-lost", "The judge gave a preview, and no verdict.");
        return answer.verdict;
      } finally {
        await first.stop();
      }
    },
    stop: first.stop,
  };
}

/** Has the rules of `draft` tried on the evidence. That bundle's code is confined as an approved bundle's is. */
export async function askForPreview(evidence: Evidence, draft: Buffer, options: PreviewOptions): Promise<Preview> {
  const given = await caseOf(evidence, { ...options, bundle: () => undefined });
  const answer = await ask(start(), { ...given, draft }, evidence);
  if (answer.kind !== "preview") throw new Blocked("judge-lost", "The judge gave a verdict, and no preview.");
  return answer.preview;
}
