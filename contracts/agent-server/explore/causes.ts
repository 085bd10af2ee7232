/** The ways in which a history can be wrong. Each is a rule of every explored scenario, and findings are grouped by it. */

/** Its promise, and the rule of the contract that says the same, if there is one. */
type Cause = readonly [promise: string, statedBy?: string];

export const CAUSES = {
  "step-acknowledged": ["A valid request is acknowledged"],
  "well-formed": ["Each reply, frame and model call has the shape that the contract pins"],
  "status-allowed": ["After each step, the status is one that the steps so far allow"],
  "keeps-messages": ["Each message that was acknowledged is in the history, whole, once and in order"],
  "keeps-answers": ["Each answer of the model is in the history, whole and once"],
  "keeps-errors": ["Each error of the model is in the history"],
  "history-only-grows": ["A history begins with all that it had before, also after a restart and in a fork"],
  "keeps-settings": ["A conversation shows the title and the policy that were acknowledged last"],
  "stays-deleted": ["A deleted conversation is not found, also after a restart"],
  "one-run-at-a-time": ["While a model call is under way, there is no other, and no second run is taken"],
  "interrupt-ends-call": ["An interrupt ends the model call that is under way"],
  "no-run-unasked": ["The model is called only after a request for a run"],
  "run-reaches-model": ["A message with `run`, a resume and a consent each lead to a model call"],
  "request-has-history": ["A model call has every message, answer and rejection so far"],
  "request-well-formed": [
    "A model call has one system message, and each tool call is followed at once by its one result",
  ],
  "request-uses-model": ["A model call is for the model that was set last, and has its key"],
  "needs-consent": ["A command runs only once, and under a policy only after consent"],
  "command-runs": ["A command that needs no consent, or has it, runs"],
  "secret-reaches-command": ["A command gets the secret's latest value"],
  "no-leak": ["No secret or key is in a reply, a frame or a model call"],
  "socket-equals-history": ["A socket brings each saved event from its cursor on, and no other"],
  "same-without-sockets": ["Sockets make no difference to a history"],
  "same-without-restart": ["A restart at rest makes no difference to a history"],
  "same-when-streaming": ["Streaming makes no difference to a history"],
  "same-beside-neighbour": ["A busy neighbour makes no difference to a history"],

  "socket-never-repeats": ["A socket brings no event twice", "WS-LIVE-001/no-repeat-when-joining"],
  "live-order": ["Durable frames arrive in ascending seq", "WS-REPLAY-001/live-order"],
  "closes-on-delete": ["A socket closes when its conversation is deleted", "WS-DELETE-001/closes-on-delete"],
  "says-paused": ["After a pause during a model call the status is paused", "CANCEL-PAUSE-001/says-paused"],
  "pause-starts-no-command": ["No command starts after a pause", "CANCEL-PAUSE-002/starts-no-command"],
  "message-is-no-consent": ["A message does not run a waiting command", "CONFIRM-PATHS-001/message-is-no-consent"],
  "later-policy-survives": [
    "A policy that was set later holds after a restart",
    "CONFIRM-RESTART-001/later-policy-survives",
  ],
  "fork-keeps-later-policy": ["A policy that was set later holds in a fork", "FORK-ABILITY-001/keeps-later-policy"],
  "new-policy-shown": [
    "A policy that is set during a model call is shown at once",
    "CONFIRM-POLICY-001/new-policy-shown",
  ],
  "result-follows-call": [
    "A message does not come between a tool call and its result",
    "CONFIRM-NOTE-001/result-follows-call",
  ],
  "waiting-call-survives": [
    "A waiting command keeps its tool call through a restart or a fork",
    "CONFIRM-RESTART-001/waiting-call-survives",
  ],
  "fork-keeps-model-key": ["A fork can call the model", "FORK-ABILITY-001/keeps-model-key"],
  "late-message-survives": [
    "A message during a model call reaches the model after a kill",
    "STORE-KILL-003/reaches-model",
  ],
  "late-switch-survives": [
    "A change of model during a model call holds after a kill",
    "STORE-KILL-004/survives-cut-call",
  ],
  "prompt-stays-single": ["A restart or a fork adds no second system prompt", "STORE-PROMPT-001/one-after-restart"],
  "fork-keeps-posted-secret": ["A posted secret is there in a fork", "FORK-ABILITY-001/keeps-posted-secret"],
  "posted-secret-survives": ["A posted secret is there after a restart", "SECRET-RESTART-001/posted-survives"],
} as const satisfies Record<string, Cause>;

export type CauseName = keyof typeof CAUSES;
