import type { Answer } from "../answers.ts";

const PIECES = ["one ", "two ", "東", "京 🧪", "\n\ndata: [DONE]\n", " "];

/** The answer in small pieces. A stream that fails has only the first two pieces. */
export function streaming(end: "stop" | "error" | "drop" = "stop"): Answer {
  return (text) => ({ kind: "stream", pieces: end === "stop" ? [...PIECES, text] : PIECES.slice(0, 2), end });
}

export function streamed(answer: string): string {
  return PIECES.join("") + answer;
}
