/** Scripted answers that several scenarios of this family use. */
import { type Answer, calling } from "../answers.ts";

export function saying(text: string, usage = { input: 1, output: 1 }): Answer {
  return () => ({ kind: "text", text, usage });
}

/** The editor needs no terminal, which is slow to start. */
export function creating(path: string): Answer {
  return calling("file_editor", { command: "create", path, file_text: "written" });
}
