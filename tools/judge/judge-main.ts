/** The judge's process. It runs the approved bundle's code, so it holds no private key. It judges one case. */
import { once } from "node:events";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import type { EvidenceFile } from "../../evidence-schema/bulk.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import { judge } from "../../judge/judge.ts";
import type { Case, FromJudge, Piece } from "./messages.ts";
import { preview } from "./preview.ts";

const awaited = new Map<number, (piece: Piece) => void>();
let readings = 0;

function send(message: FromJudge): void {
  process.send?.(message);
}

function nextPiece(name: string, reading: number): Promise<Piece> {
  send({ kind: "read", name, reading });
  return new Promise((resolve) => awaited.set(reading, resolve));
}

async function* read(name: string): AsyncGenerator<Buffer> {
  const reading = readings++;
  let coming = nextPiece(name, reading);
  for (;;) {
    const { bytes, flaw } = await coming;
    if (flaw) throw new Blocked(flaw.code, flaw.reason);
    if (!bytes) return;
    // The parent reads the next piece while this one is judged.
    coming = nextPiece(name, reading);
    yield bytes;
  }
}

async function decide({ files, owners, bundles, options, draft }: Case): Promise<FromJudge> {
  const evidence = new Map<string, EvidenceFile>();
  for (const [name, file] of files)
    evidence.set(name, Buffer.isBuffer(file) ? file : { ...file, read: () => read(name) });
  try {
    const trusted = { owners: owners.map(parsePublicKey), bundle: (digest: string) => bundles.get(digest) };
    if (draft) return { kind: "preview", preview: await preview(evidence, draft, { ...options, ...trusted }) };
    return { kind: "verdict", verdict: await judge(evidence, { ...options, ...trusted }) };
  } catch (error) {
    if (error instanceof UsageError) return { kind: "wrong-usage", message: error.message };
    throw error;
  }
}

// The parent ends this process once it has the answer. This is for a parent that dies first.
process.on("disconnect", () => process.exit(1));
const [given] = await once(process, "message");
process.on("message", (piece: Piece) => awaited.get(piece.reading)?.(piece));
send(await decide(given));
