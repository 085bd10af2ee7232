import type { Stage } from "../../kit/index.ts";

/** An id for a conversation that no other scenario has. */
export function newId(stage: Stage, name: string): string {
  const digits = stage.nonce(`id/${name}`);
  return `00000000-0000-4000-8${digits.slice(0, 3)}-${digits.slice(3, 15)}`;
}
