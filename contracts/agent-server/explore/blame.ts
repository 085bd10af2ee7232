/**
 * Tells a fault that a proposed rule states from another that breaks the same invariant. The first is set aside,
 * so a failure is put down to it only with both its steps and its symptom.
 */
import type { Failure } from "../../kit/index.ts";
import type { CauseName } from "./causes.ts";
import type { State } from "./model.ts";

/** For a conversation that shows, or acts by, another policy than its own. */
export function blamePolicy({ confirm: { posted, through } }: State, otherwise: CauseName): CauseName {
  return posted && through ? (through === "fork" ? "fork-keeps-later-policy" : "later-policy-survives") : otherwise;
}

export function blameSecret({ secret: { posted, through }, oldSecrets }: State, found: string): CauseName {
  if (!(posted && through && oldSecrets?.includes(found))) return "secret-reaches-command";
  return through === "fork" ? "fork-keeps-posted-secret" : "posted-secret-survives";
}

export function blameForm({ carried, crossed }: State, { found }: Failure): CauseName {
  if (carried && found.endsWith("without one")) return "waiting-call-survives";
  return crossed && found === "none after its call" ? "result-follows-call" : "request-well-formed";
}

export function blamePrompts({ prepared, reopened }: State, prompts: number): CauseName {
  return prepared && reopened && prompts > 1 ? "prompt-stays-single" : "request-well-formed";
}

export function blameModel({ model: { cutShort } }: State, called: string): CauseName {
  return cutShort && called.includes(cutShort) ? "late-switch-survives" : "request-uses-model";
}
