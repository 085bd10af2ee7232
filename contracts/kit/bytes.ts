/** The record keeps bytes as text with one character for each byte. A bundle's code cannot count on Node's `Buffer`. */
import type { Content } from "../../evidence-schema/content.ts";

/** A text's UTF-8, or these very bytes, with one character for each byte. */
export function asByteText(data: string | Uint8Array): string {
  if (typeof data !== "string") return Array.from(data, (byte) => String.fromCharCode(byte)).join("");
  return encodeURIComponent(data).replace(/%(..)/g, (_escape, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** The bytes of a body, a frame or a file as the server sent them, but for the keys that were redacted. */
export function bytesOf({ text, latin1 }: Content): Uint8Array {
  return Uint8Array.from(latin1 ? text : asByteText(text), (character) => character.charCodeAt(0));
}
