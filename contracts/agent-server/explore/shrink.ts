/**
 * Makes smaller forms of a sequence that fails, to be tried side by side. fast-check's own shrinking would try one
 * form at a time, and each try may cost a restart. No bundle contains this file.
 */
import { makesChat, type Sequence, type Step } from "./sequence.ts";

type Edit = (sequence: Sequence) => Sequence;

const OPTIONS = ["twin", "confirm", "secret", "stream"] as const;
/** Most failures need these kinds of step, and one other kind. */
const CORE = ["ask", "create", "fork", "restart"];

/**
 * Removes the steps from `from` up to `to`.
 * If that removes a conversation, its steps go to the previous conversation, and later conversations are renumbered.
 */
function without(steps: readonly Step[], from: number, to: number): Step[] {
  const made = (some: readonly Step[]): number => some.filter(makesChat).length;
  const kept = made(steps.slice(0, from));
  const gone = made(steps.slice(from, to));
  const later = steps.slice(to).map(({ chat = 0, ...move }): Step => {
    const moved = chat > kept ? Math.max(chat - gone, kept) : chat;
    return moved > 0 ? { ...move, chat: moved } : move;
  });
  return [...steps.slice(0, from), ...later];
}

/** Changes to a step that each make the step simpler. */
function simplifications(step: Step): object[] {
  if (step.do !== "ask") return [];
  const answer = step.answer === "two commands" ? "command" : "text";
  const changes: object[] = [];
  if (step.held) changes.push({ held: undefined });
  if (step.answer !== "text") changes.push({ answer });
  return changes;
}

/** The number of steps. Of two sequences with as many steps, the sequence with fewer options is slightly smaller. */
export function sizeOf(sequence: Sequence): number {
  const { steps } = sequence;
  const details = [
    ...OPTIONS.map((option) => sequence[option]),
    ...steps.flatMap(simplifications),
    ...steps.map((step) => "answer" in step && step.answer === "two commands"),
  ];
  return steps.length + details.filter(Boolean).length / 100;
}

function onSteps(change: (steps: readonly Step[]) => Step[]): Edit {
  return (sequence) => ({ ...sequence, steps: change(sequence.steps) });
}

/** The edits go from the last step to the first, so that no edit moves a step that a later edit refers to. */
function editsOf(sequence: Sequence): Edit[] {
  const ofSteps = [...sequence.steps.entries()]
    .reverse()
    .flatMap(([at, step]) => [
      ...simplifications(step).map((change) => onSteps((steps) => steps.with(at, { ...steps[at], ...change } as Step))),
      onSteps((steps) => without(steps, at, at + 1)),
    ]);
  const set = OPTIONS.filter((option) => sequence[option]);
  return [
    ...set.map(
      (option): Edit =>
        (each) => ({ ...each, [option]: undefined }),
    ),
    ...ofSteps,
  ];
}

/** Much shorter lists of steps. They are quick to play and save rounds when they are right. */
function guesses(steps: readonly Step[]): Step[][] {
  return [
    ...steps.map(({ do: verb }) => steps.filter((step) => step.do === verb || CORE.includes(step.do))),
    ...[...steps.keys()].slice(-4).map((at) => without(steps, 0, at)),
  ];
}

/**
 * Gives some guesses, each single edit, and then combinations of the edits that each left the sequence failing.
 * `lastStep` is the step at which the failure showed, so neither later steps nor the twin are needed.
 * `fails` says whether a form has been played and has failed.
 */
export function smaller(whole: Sequence, lastStep: number | undefined, fails: (form: Sequence) => boolean): Sequence[] {
  const sequence =
    lastStep === undefined ? whole : { ...whole, twin: undefined, steps: whole.steps.slice(0, lastStep) };
  const edits = editsOf(sequence);
  const harmless = edits.filter((edit) => fails(edit(sequence)));
  return [
    sequence,
    ...guesses(sequence.steps).map((steps) => ({ ...sequence, steps })),
    ...edits.map((edit) => edit(sequence)),
    ...harmless.map((_, count) => harmless.slice(0, count + 1).reduce((form, edit) => edit(form), sequence)),
  ];
}
