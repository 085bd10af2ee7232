/**
 * The ways in which a server can be wrong.
 * Each cause is a rule of every explored scenario, and findings are grouped by cause.
 */

interface Cause {
  readonly promise: string;
  /**
   * The rule of the contract that states the same fault. While that rule is proposed, a search sets the cause aside.
   */
  readonly statedBy?: string;
}

export const CAUSES = {
  "step-acknowledged": { promise: "A valid request is acknowledged" },
  "well-formed": { promise: "Each reply, frame and model call has the shape that the contract pins" },
  "status-allowed": { promise: "After each step, the conversation has a status that the steps so far allow" },
  "keeps-messages": { promise: "Each message that was acknowledged is in the history, whole, once and in order" },
  "keeps-answers": { promise: "Each answer of the model is in the history, whole and once" },
  "keeps-errors": { promise: "Each error of the model is in the history" },
  "history-only-grows": { promise: "A history keeps all its earlier events, also after a restart and in a fork" },
  "keeps-settings": { promise: "A conversation shows the title and the policy that were acknowledged last" },
  "stays-deleted": { promise: "A deleted conversation is not found, also after a restart" },
  "one-run-at-a-time": {
    promise: "While a model call is under way, the conversation makes no other model call and accepts no second run",
  },
  "interrupt-ends-call": { promise: "An interrupt ends the model call that is under way" },
  "no-run-unasked": { promise: "The model is called only after a client has asked for a run" },
  "run-reaches-model": { promise: "A message with `run`, a resume and a consent each lead to a model call" },
  "request-has-history": { promise: "A model call has every message, answer and rejection so far" },
  "request-keeps-to-branch": { promise: "A model call has nothing that the user has navigated away from" },
  "counts-tokens": { promise: "A conversation counts the tokens of each answer that its model has given it, once" },
  "request-well-formed": {
    promise: "A model call has one system message, and exactly one result directly after each tool call",
  },
  "request-uses-model": { promise: "A model call is for the model that was set last, and has that model's API key" },
  "needs-consent": { promise: "A command runs only once, and under a confirmation policy only after consent" },
  "command-runs": { promise: "A command that needs no consent, or has been given consent, runs" },
  "secret-reaches-command": { promise: "A command gets a secret's latest value" },
  "no-leak": { promise: "No secret or key is in a reply, a frame or a model call" },
  "socket-equals-history": { promise: "A socket delivers each saved event from its cursor on, and no other event" },
  "same-without-sockets": { promise: "Open sockets make no difference to a conversation's history" },
  "same-without-restart": { promise: "A restart between runs makes no difference to a conversation's history" },
  "same-when-streaming": { promise: "Streaming makes no difference to a conversation's history" },
  "same-beside-neighbour": { promise: "A busy conversation makes no difference to another conversation's history" },

  "socket-never-repeats": {
    promise: "A socket delivers no event twice",
    statedBy: "WS-LIVE-001/no-repeat-when-joining",
  },
  "live-order": {
    promise: "Frames of saved events arrive in ascending order of `seq`",
    statedBy: "WS-REPLAY-001/live-order",
  },
  "closes-on-delete": {
    promise: "A socket closes when its conversation is deleted",
    statedBy: "WS-DELETE-001/closes-on-delete",
  },
  "says-paused": {
    promise: "After a pause during a model call the status is paused",
    statedBy: "CANCEL-PAUSE-001/says-paused",
  },
  "pause-starts-no-command": {
    promise: "No command starts after a pause",
    statedBy: "CANCEL-PAUSE-002/starts-no-command",
  },
  "message-is-no-consent": {
    promise: "A message does not run a command that waits for consent",
    statedBy: "CONFIRM-PATHS-001/message-is-no-consent",
  },
  "later-policy-survives": {
    promise: "A confirmation policy that was set after the conversation's creation still applies after a restart",
    statedBy: "CONFIRM-RESTART-001/later-policy-survives",
  },
  "fork-keeps-later-policy": {
    promise: "A confirmation policy that was set after the conversation's creation still applies in a fork",
    statedBy: "FORK-ABILITY-001/keeps-later-policy",
  },
  "new-policy-shown": {
    promise: "A confirmation policy that is set during a model call is shown at once",
    statedBy: "CONFIRM-POLICY-001/new-policy-shown",
  },
  "result-follows-call": {
    promise: "A message does not come between a tool call and its result",
    statedBy: "CONFIRM-NOTE-001/result-follows-call",
  },
  "waiting-call-survives": {
    promise: "A command that waits for consent keeps its tool call through a restart or a fork",
    statedBy: "CONFIRM-RESTART-001/waiting-call-survives",
  },
  "fork-keeps-model-key": { promise: "A fork can call the model", statedBy: "FORK-ABILITY-001/keeps-model-key" },
  "late-message-survives": {
    promise: "A message during a model call reaches the model after a kill",
    statedBy: "STORE-KILL-003/reaches-model",
  },
  "late-switch-survives": {
    promise: "A change of model during a model call survives a kill",
    statedBy: "STORE-KILL-004/survives-cut-call",
  },
  "prompt-stays-single": {
    promise: "A restart or a fork adds no second system prompt",
    statedBy: "STORE-PROMPT-001/one-after-restart",
  },
  "fork-keeps-posted-secret": {
    promise: "A fork has a secret that was posted to its source conversation",
    statedBy: "FORK-ABILITY-001/keeps-posted-secret",
  },
  "posted-secret-survives": {
    promise: "A secret that was posted to a conversation still reaches commands after a restart",
    statedBy: "SECRET-RESTART-001/posted-survives",
  },
  "child-keeps-later-policy": {
    promise: "A confirmation policy that was set after the conversation's creation also applies in its child",
    statedBy: "AGENT-CHILD-002/policy-set-later",
  },
  "child-keeps-posted-secret": {
    promise: "A child has a secret that was posted to its parent",
    statedBy: "AGENT-CHILD-003/replaced-secret",
  },
  "early-switch-is-counted": {
    promise: "The tokens of a model that was set before the first message are counted",
    statedBy: "USAGE-SWITCH-001/counts-after-early-switch",
  },
} as const satisfies Record<string, Cause>;

export type CauseName = keyof typeof CAUSES;

/** The rule of the contract that states the same fault as the explored rule of this name. */
export function statingRule(ruleName: string): string | undefined {
  const causes: Record<string, Cause> = CAUSES;
  return causes[ruleName]?.statedBy;
}
