/** The ways in which the reference server can be told to be wrong. */
export const FAULTS = {
  "answer-not-stored": "The model's answer is never saved.",
  "crash-on-message": "The server exits when it gets a message.",
  "error-broadcast": "One socket's error goes to every session socket.",
  "error-stored": "A socket's error is saved as an event.",
  "error-swallowed": "A frame that is not JSON gets no answer.",
  "frame-malformed": "Durable frames carry `seq` as a string.",
  "history-ends-early": "The second page of the history claims to be the last.",
  "legacy-alters-event": "The legacy resend mangles text that is not ASCII.",
  "legacy-drops-event": "The legacy resend leaves out an event.",
  "legacy-refused": "The legacy socket is refused.",
  "legacy-reordered": "The legacy resend swaps two events.",
  "legacy-repeats-event": "The legacy resend sends its last event twice.",
  "live-reordered": "A message goes out live after the state update that follows it, as in 1.57.0.",
  "model-called-twice": "Each turn calls the model a second time.",
  "replay-alters-event": "Replay mangles text that is not ASCII.",
  "replay-drops-event": "Replay leaves out an event.",
  "replay-ends-early": "Replay stops one event short, and its sync frame agrees.",
  "replay-reordered": "Replay swaps two events.",
  "replay-repeats-event": "Replay sends its last event twice.",
  "restart-alters-event": "A restart gives events a new timestamp.",
  "restart-empties-replay": "Replay has only the events since the last start.",
  "restart-forgets-model-key": "A restart loses the model's key.",
  "restart-ignores-cursor": "After a restart, every resume starts from the top.",
  "restart-loses-conversation": "A restart loses all conversations.",
  "restart-loses-event": "A restart loses the last event.",
  "restart-never-ready": "The server exits when it starts on storage that is in use.",
  "restart-renumbers": "After a restart, live frames count from 0 again.",
  "restart-repeats-event": "A restart saves the last event a second time.",
  "restart-skips-numbers": "After a restart, live frames skip 100 numbers.",
  "resume-ignores-zero": "A cursor of 0 is taken for none.",
  "resume-repeats-cursor": "A resume sends the cursor's own event again.",
  "resume-skips-event": "A resume starts one event late.",
} as const;

export type Fault = keyof typeof FAULTS;
export type Faults = ReadonlySet<Fault>;

export function isFault(name: string): name is Fault {
  return Object.hasOwn(FAULTS, name);
}

/** The four ways to get a list of past events wrong, on either socket. */
export function spoil(frames: readonly string[], socket: "replay" | "legacy", faults: Faults): readonly string[] {
  if (faults.has(`${socket}-drops-event`)) return frames.toSpliced(3, 1);
  if (faults.has(`${socket}-repeats-event`)) return [...frames, ...frames.slice(-1)];
  if (faults.has(`${socket}-reordered`)) return frames.toSpliced(1, 2, ...frames.slice(1, 3).reverse());
  if (faults.has(`${socket}-alters-event`)) return frames.map((frame) => frame.replace(/[^ -~]/gu, "?"));
  return frames;
}
