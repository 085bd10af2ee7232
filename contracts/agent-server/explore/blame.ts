/**
 * Tells a known fault, which a proposed rule states, from a new fault that breaks the same invariant. A known fault is
 * set aside, so a failure counts as known only if it has both the steps and the symptom of the known fault.
 */
import type { RequestFlaw } from "../model-requests.ts";
import type { CauseName } from "./causes.ts";
import type { Reload, State } from "./state.ts";

const POLICY_LOST: Record<Reload, CauseName> = {
  restart: "later-policy-survives",
  fork: "fork-keeps-later-policy",
  child: "child-keeps-later-policy",
};
const SECRET_LOST: Record<Reload, CauseName> = {
  restart: "posted-secret-survives",
  fork: "fork-keeps-posted-secret",
  child: "child-keeps-posted-secret",
};

/** For a conversation that shows, or acts by, another policy than its own. */
export function blamePolicy({ confirm }: State, otherwise: CauseName): CauseName {
  if (!confirm.posted || !confirm.through) return otherwise;
  return POLICY_LOST[confirm.through];
}

/** For a command that got the value `found` in place of the secret. */
export function blameSecret({ secret, oldSecrets = [] }: State, found: string): CauseName {
  if (!secret.posted || !secret.through || !oldSecrets.includes(found)) return "secret-reaches-command";
  return SECRET_LOST[secret.through];
}

/** For a model request whose tool calls and results do not fit together. */
export function blameRequestFlaw(state: State, { kind }: RequestFlaw): CauseName {
  if (state.reloadedWhileWaiting && kind === "result-without-call") return "waiting-call-survives";
  if (state.messagedWhileWaiting && kind === "call-without-result") return "result-follows-call";
  return "request-well-formed";
}

/** For a model request that has this many system prompts, in place of one. */
export function blamePrompts(state: State, prompts: number): CauseName {
  const addedInReload = state.changedBeforeFirstMessage && state.reloadedAfterFirstMessage && prompts > 1;
  return addedInReload ? "prompt-stays-single" : "request-well-formed";
}

/** For a request to the model `called`, which is not the conversation's model. */
export function blameModel({ model }: State, called: string): CauseName {
  const previous = model.replacedInKilledCall;
  return previous && called.includes(previous) ? "late-switch-survives" : "request-uses-model";
}

/** For a conversation that has counted `found` tokens, in place of one for each answer. */
export function blameCount({ switchedEarly, answers = 0 }: State, found: number): CauseName {
  return switchedEarly && found < answers ? "early-switch-is-counted" : "counts-tokens";
}
