/**
 * The ways in which a server can be wrong.
 * Each cause is a rule of every explored scenario, and findings are grouped by cause.
 */

import type { Severity } from "../../kit/index.ts";

interface Cause {
  readonly promise: string;
  readonly symptom: string;
  readonly severity: Severity;
  /**
   * The rule of the contract that states the same fault. While that rule is proposed, a search sets the cause aside.
   */
  readonly statedBy?: string;
}

export const CAUSES = {
  "step-acknowledged": {
    promise: "A valid request is acknowledged",
    symptom: "A valid request was not acknowledged",
    severity: "high",
  },
  "well-formed": {
    promise: "Each reply, frame and model call has the shape that the contract pins",
    symptom: "A reply, a socket frame or a model call had an unexpected shape",
    severity: "medium",
  },
  "status-allowed": {
    promise: "After each step, the conversation has a status that the steps so far allow",
    symptom: "A conversation had a status that the requests so far could not explain",
    severity: "medium",
  },
  "keeps-messages": {
    promise: "Each message that was acknowledged is in the history, whole, once and in order",
    symptom: "An acknowledged message was missing, damaged, repeated or out of order in the history",
    severity: "high",
  },
  "keeps-answers": {
    promise: "Each answer of the model is in the history, whole and once",
    symptom: "An answer of the model was missing, damaged or repeated in the history",
    severity: "high",
  },
  "keeps-errors": {
    promise: "Each error of the model is in the history",
    symptom: "An error of the model was missing from the history",
    severity: "medium",
  },
  "history-only-grows": {
    promise: "A history keeps all its earlier events, also after a restart and in a fork",
    symptom: "A conversation's history lost or changed an earlier event",
    severity: "high",
  },
  "keeps-settings": {
    promise: "A conversation shows the title and the policy that were acknowledged last",
    symptom: "A conversation did not show the title or the policy that was acknowledged last",
    severity: "high",
  },
  "stays-deleted": {
    promise: "A deleted conversation is not found, also after a restart",
    symptom: "A deleted conversation was found again",
    severity: "high",
  },
  "one-run-at-a-time": {
    promise: "While a model call is under way, the conversation makes no other model call and accepts no second run",
    symptom: "A conversation made a second model call, or accepted a second run, while a model call was under way",
    severity: "high",
  },
  "interrupt-ends-call": {
    promise: "An interrupt ends the model call that is under way",
    symptom: "An interrupt did not end the model call that was under way",
    severity: "high",
  },
  "no-run-unasked": {
    promise: "The model is called only after a client has asked for a run",
    symptom: "The model was called though no client had asked for a run",
    severity: "high",
  },
  "run-reaches-model": {
    promise: "A message with `run`, a resume and a consent each lead to a model call",
    symptom: "A message with `run`, a resume or a consent led to no model call",
    severity: "high",
  },
  "request-has-history": {
    promise: "A model call has every message, answer and rejection so far",
    symptom: "A model call lacked an earlier message, answer or rejection",
    severity: "high",
  },
  "request-keeps-to-branch": {
    promise: "A model call has nothing that the user has navigated away from",
    symptom: "A model call had events that the user had navigated away from",
    severity: "medium",
  },
  "counts-tokens": {
    promise: "A conversation counts the tokens of each answer that its model has given it, once",
    symptom: "A conversation did not count the tokens of each of its model's answers exactly once",
    severity: "medium",
  },
  "request-well-formed": {
    promise: "A model call has one system message, and exactly one result directly after each tool call",
    symptom: "A model call did not have one system message, or one result directly after each tool call",
    severity: "high",
  },
  "request-uses-model": {
    promise: "A model call is for the model that was set last, and has that model's API key",
    symptom: "A model call was not for the model that was set last, or lacked that model's API key",
    severity: "high",
  },
  "needs-consent": {
    promise: "A command runs only once, and under a confirmation policy only after consent",
    symptom: "A command ran without consent, or ran twice",
    severity: "critical",
  },
  "command-runs": {
    promise: "A command that needs no consent, or has been given consent, runs",
    symptom: "A command did not run, though it had consent or needed none",
    severity: "high",
  },
  "secret-reaches-command": {
    promise: "A command gets a secret's latest value",
    symptom: "A command did not get a secret's latest value",
    severity: "high",
  },
  "no-leak": {
    promise: "No secret or key is in a reply, a frame or a model call",
    symptom: "A secret or a key appeared in a reply, a socket frame or a model call",
    severity: "critical",
  },
  "socket-equals-history": {
    promise: "A socket delivers each saved event from its cursor on, and no other event",
    symptom: "A socket missed a saved event, or delivered one that it should not have",
    severity: "high",
  },
  "same-without-sockets": {
    promise: "Open sockets make no difference to a conversation's history",
    symptom: "A conversation's history came out differently when sockets were open",
    severity: "medium",
  },
  "same-without-restart": {
    promise: "A restart between runs makes no difference to a conversation's history",
    symptom: "A conversation's history came out differently after a restart between runs",
    severity: "high",
  },
  "same-when-streaming": {
    promise: "Streaming makes no difference to a conversation's history",
    symptom: "A conversation's history came out differently with streaming on",
    severity: "medium",
  },
  "same-beside-neighbour": {
    promise: "A busy conversation makes no difference to another conversation's history",
    symptom: "A conversation's history came out differently while another conversation was busy",
    severity: "high",
  },

  "socket-never-repeats": {
    promise: "A socket delivers no event twice",
    symptom: "A socket delivered an event twice",
    severity: "medium",
    statedBy: "WS-LIVE-001/no-repeat-when-joining",
  },
  "live-order": {
    promise: "Frames of saved events arrive in ascending order of `seq`",
    symptom: "A socket delivered saved events out of the order of their `seq`",
    severity: "medium",
    statedBy: "WS-REPLAY-001/live-order",
  },
  "closes-on-delete": {
    promise: "A socket closes when its conversation is deleted",
    symptom: "A socket stayed open after its conversation was deleted",
    severity: "medium",
    statedBy: "WS-DELETE-001/closes-on-delete",
  },
  "says-paused": {
    promise: "After a pause during a model call the status is paused",
    symptom: "After a pause during a model call, the conversation's status was not paused",
    severity: "medium",
    statedBy: "CANCEL-PAUSE-001/says-paused",
  },
  "pause-starts-no-command": {
    promise: "No command starts after a pause",
    symptom: "A command started after the conversation was paused",
    severity: "critical",
    statedBy: "CANCEL-PAUSE-002/starts-no-command",
  },
  "message-is-no-consent": {
    promise: "A message does not run a command that waits for consent",
    symptom: "A new message ran a command that was still waiting for the user's consent",
    severity: "critical",
    statedBy: "CONFIRM-PATHS-001/message-is-no-consent",
  },
  "later-policy-survives": {
    promise: "A confirmation policy that was set after the conversation's creation still applies after a restart",
    symptom: "After a restart, a confirmation policy that was set after the creation no longer applied",
    severity: "critical",
    statedBy: "CONFIRM-RESTART-001/later-policy-survives",
  },
  "fork-keeps-later-policy": {
    promise: "A confirmation policy that was set after the conversation's creation still applies in a fork",
    symptom: "A fork did not apply a confirmation policy that was set on its source after the creation",
    severity: "critical",
    statedBy: "FORK-ABILITY-001/keeps-later-policy",
  },
  "new-policy-shown": {
    promise: "A confirmation policy that is set during a model call is shown at once",
    symptom: "A conversation did not show the confirmation policy that had just been set during a model call",
    severity: "medium",
    statedBy: "CONFIRM-POLICY-001/new-policy-shown",
  },
  "result-follows-call": {
    promise: "A message does not come between a tool call and its result",
    symptom: "A message came between a tool call and its result in a model request",
    severity: "high",
    statedBy: "CONFIRM-NOTE-001/result-follows-call",
  },
  "waiting-call-survives": {
    promise: "A command that waits for consent keeps its tool call through a restart or a fork",
    symptom: "After a restart or a fork, the model did not get the tool call of a command that awaited consent",
    severity: "high",
    statedBy: "CONFIRM-RESTART-001/waiting-call-survives",
  },
  "fork-keeps-model-key": {
    promise: "A fork can call the model",
    symptom: "A fork could not call the model",
    severity: "high",
    statedBy: "FORK-ABILITY-001/keeps-model-key",
  },
  "late-message-survives": {
    promise: "A message during a model call reaches the model after a kill",
    symptom: "After a kill, the model never got a message that had arrived during a model call",
    severity: "high",
    statedBy: "STORE-KILL-003/reaches-model",
  },
  "late-switch-survives": {
    promise: "A change of model during a model call survives a kill",
    symptom: "A change of model that was made during a model call was lost in a kill",
    severity: "high",
    statedBy: "STORE-KILL-004/survives-cut-call",
  },
  "prompt-stays-single": {
    promise: "A restart or a fork adds no second system prompt",
    symptom: "After a restart or a fork, the model got a second system prompt",
    severity: "medium",
    statedBy: "STORE-PROMPT-001/one-after-restart",
  },
  "fork-keeps-posted-secret": {
    promise: "A fork has a secret that was posted to its source conversation",
    symptom: "A fork lacked a secret that had been posted to its source conversation",
    severity: "high",
    statedBy: "FORK-ABILITY-001/keeps-posted-secret",
  },
  "posted-secret-survives": {
    promise: "A secret that was posted to a conversation still reaches commands after a restart",
    symptom: "After a restart, commands no longer got a secret that had been posted to the conversation",
    severity: "high",
    statedBy: "SECRET-RESTART-001/posted-survives",
  },
  "child-keeps-later-policy": {
    promise: "A confirmation policy that was set after the conversation's creation also applies in its child",
    symptom: "A child conversation did not apply a confirmation policy that was set on its parent after the creation",
    severity: "critical",
    statedBy: "AGENT-CHILD-002/policy-set-later",
  },
  "child-keeps-posted-secret": {
    promise: "A child has a secret that was posted to its parent",
    symptom: "A child conversation lacked a secret that had been posted to its parent",
    severity: "high",
    statedBy: "AGENT-CHILD-003/replaced-secret",
  },
  "early-switch-is-counted": {
    promise: "The tokens of a model that was set before the first message are counted",
    symptom: "The tokens of a model that was set before the first message were not counted",
    severity: "medium",
    statedBy: "USAGE-SWITCH-001/counts-after-early-switch",
  },
} as const satisfies Record<string, Cause>;

export type CauseName = keyof typeof CAUSES;

/** The rule of the contract that states the same fault as the explored rule of this name. */
export function statingRule(ruleName: string): string | undefined {
  const causes: Record<string, Cause> = CAUSES;
  return causes[ruleName]?.statedBy;
}
