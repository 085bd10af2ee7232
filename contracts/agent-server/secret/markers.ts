/** Secrets are made-up markers, which stay in the evidence. */
import {
  broken,
  type Entry,
  each,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Stage,
  unobserved,
} from "../../kit/index.ts";
import { STORAGE_KEY } from "../launch.ts";

export function marker(stage: Stage, name: string): string {
  return `marker-${name}-${stage.nonce(name)}`;
}

export function markerOf(record: Observed, name: string): string {
  const sent = record.entries.map((entry) => (entry.kind === "request" ? entry.body : "")).join();
  return new RegExp(`marker-${name}-[0-9a-f]{16}`).exec(sent)?.[0] ?? unobserved(`the secret "${name}"`);
}

/** The proof that there was a secret to leak: the file with the secret's name has its value. */
export function heldSecret(record: Observed, name: string): Finding {
  const held = record.found(name).value?.includes(markerOf(record, name)) ?? false;
  return proof(`the secret "${name}" in the file of that name`, held);
}

export function staticSecret(value: string): object {
  return { kind: "StaticSecret", value };
}

/** A bundle cannot use `Buffer` or `btoa`. Each character of the text must be one byte. */
export function base64(text: string): string {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const bits = [...text].map((character) => character.charCodeAt(0).toString(2).padStart(8, "0")).join("");
  const digits = (bits.match(/.{1,6}/g) ?? [])
    .map((group) => alphabet[Number.parseInt(group.padEnd(6, "0"), 2)])
    .join("");
  return digits.padEnd(Math.ceil(digits.length / 4) * 4, "=");
}

/** Shell text that prints `NAME-42`. The command's own text is stored too, and does not have that mark. */
export function printedMark(name: string): string {
  return `${name}-$((6 * 7))`;
}

/** Somewhere that a secret could leak to: its content, its name for a message, and its record entry. */
export interface Place {
  readonly content: Extract<Entry, { kind: "frame" }>["data"];
  readonly what: string;
  readonly at: number;
}

/**
 * All content of this kind so far.
 * Replies of the `shell` route are left out, since they repeat the scenario's own command.
 */
export function places(record: Observed, kind: "reply" | "frame" | "model-call"): Place[] {
  if (kind === "model-call")
    return record.modelCalls().map(({ value, at }) => ({ content: value.request, what: "a request to the model", at }));
  return record.entries.flatMap((entry) => {
    if (entry.kind !== kind || entry.label === "shell") return [];
    const contents = entry.kind === "frame" ? [entry.data] : [entry.headers, entry.body];
    return contents.map((content) => ({ content, what: `the ${kind} "${entry.label}"`, at: entry.seq }));
  });
}

/**
 * The proof that the places which were searched for a secret do show the output that had the secret: each mark is in
 * some place.
 */
export function showMarks(found: readonly Place[], where: string, marks: readonly string[]): Finding {
  return each(marks, (mark) =>
    proof(
      `the output ${mark} in ${where}`,
      found.some(({ content }) => content.text.includes(mark)),
    ),
  );
}

/** `names` is a pattern for the markers to look for. */
export function noSecretIn(found: readonly Place[], names = "[a-z]+"): Finding {
  return each(found, ({ content, what, at }) => {
    const leak = new RegExp(`marker-(${names})-[0-9a-f]{16}`).exec(content.text)?.[0];
    return leak ? broken(`no secret in ${what}`, leak, at) : HOLDS;
  });
}

/**
 * The recorder redacts the keys of a run, and notes each redaction in `cuts`. The storage key is made up, and stays.
 */
export function noKeyIn(found: readonly Place[]): Finding {
  return each(found, ({ content, what, at }) => {
    const leak = content.text.includes(STORAGE_KEY)
      ? "storage-key"
      : content.cuts?.find(({ name }) => name.endsWith("-key"))?.name;
    return leak ? broken(`no key in ${what}`, `the ${leak}`, at) : HOLDS;
  });
}

const END_OF_DIRECTORY = "PK\x05\x06";
const DIRECTORY_ENTRY = "PK\x01\x02";
const DEFLATED = 8;

/**
 * The files of a zip archive, by its central directory. A bundle can import no library.
 * The offsets are the zip format's.
 */
export function unzip(record: Observed, { content: { text }, what, at }: Place): Place[] {
  const littleEndian = (offset: number, size: number): number =>
    [...text.slice(offset, offset + size)].reduceRight((sum, byte) => sum * 256 + byte.charCodeAt(0), 0);
  const files: Place[] = [];
  let entry = littleEndian(text.lastIndexOf(END_OF_DIRECTORY) + 16, 4);
  while (text.startsWith(DIRECTORY_ENTRY, entry)) {
    const method = littleEndian(entry + 10, 2);
    const storedLength = littleEndian(entry + 20, 4);
    const nameLength = littleEndian(entry + 28, 2);
    const extraLength = littleEndian(entry + 30, 2);
    const commentLength = littleEndian(entry + 32, 2);
    const localHeader = littleEndian(entry + 42, 4);
    const name = text.slice(entry + 46, entry + 46 + nameLength);
    // The local header has a name and an extra field of its own.
    const start = localHeader + 30 + littleEndian(localHeader + 26, 2) + littleEndian(localHeader + 28, 2);
    const stored = text.slice(start, start + storedLength);
    const content = { text: method === DEFLATED ? record.inflate(stored, at) : stored };
    files.push({ content, what: `${name} of ${what}`, at });
    entry += 46 + nameLength + extraLength + commentLength;
  }
  return files;
}
