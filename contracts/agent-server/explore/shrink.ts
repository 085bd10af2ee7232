/**
 * Makes smaller forms of a sequence that fails, to be tried side by side. fast-check's own shrinking would try one
 * at a time, and each try may cost a restart. It is in no bundle.
 */
import type { Sequence, Step } from "./sequence.ts";

type Edit = (sequence: Sequence) => Sequence;

const OPTIONS = ["twin", "confirm", "secret", "stream"] as const;
/** Most failures need these steps, and one other kind. */
const CORE = ["ask", "create", "fork", "restart"];

/** Later conversations move up when the step that made one goes, and its own steps go to the one before it. */
function without(steps: readonly Step[], from: number, to: number): Step[] {
  const made = (some: readonly Step[]): number =>
    some.filter((step) => step.do === "create" || step.do === "fork").length;
  const [kept, gone] = [made(steps.slice(0, from)), made(steps.slice(from, to))];
  const later = steps.slice(to).map(({ chat = 0, ...move }): Step => {
    const moved = chat > kept ? Math.max(chat - gone, kept) : chat;
    return moved > 0 ? { ...move, chat: moved } : move;
  });
  return [...steps.slice(0, from), ...later];
}

function plainer(step: Step): object[] {
  if (step.do !== "ask") return [];
  const answer = step.answer === "two commands" ? "command" : "text";
  return [...(step.held ? [{ held: undefined }] : []), ...(step.answer === "text" ? [] : [{ answer }])];
}

export function sizeOf(sequence: Sequence): number {
  const { steps } = sequence;
  const frills = [
    ...OPTIONS.map((option) => sequence[option]),
    ...steps.flatMap(plainer),
    ...steps.map((step) => "answer" in step && step.answer === "two commands"),
  ];
  return steps.length + frills.filter(Boolean).length / 100;
}

function onSteps(change: (steps: readonly Step[]) => Step[]): Edit {
  return (sequence) => ({ ...sequence, steps: change(sequence.steps) });
}

/** From the last step to the first, so that any of them can be made in turn. */
function editsOf(sequence: Sequence): Edit[] {
  const ofSteps = [...sequence.steps.entries()]
    .reverse()
    .flatMap(([at, step]) => [
      ...plainer(step).map((change) => onSteps((steps) => steps.with(at, { ...steps[at], ...change } as Step))),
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

/** Guesses, which are quick to play and save rounds when they are right. */
function leaps(steps: readonly Step[]): Step[][] {
  return [
    ...steps.map(({ do: verb }) => steps.filter((step) => step.do === verb || CORE.includes(step.do))),
    ...[...steps.keys()].slice(-4).map((at) => without(steps, 0, at)),
  ];
}

/**
 * Each single edit, and then together those edits that alone left it failing. `fails` says so of a form that was played.
 * `found` says at which step the failure showed, so nothing after that is needed.
 */
export function smaller(whole: Sequence, found: string, fails: (form: Sequence) => boolean): Sequence[] {
  const [, inTwin, last] = /, at (the twin's )?step (\d+)$/.exec(found) ?? [];
  const sequence = last && !inTwin ? { ...whole, twin: undefined, steps: whole.steps.slice(0, Number(last)) } : whole;
  const edits = editsOf(sequence);
  const harmless = edits.filter((edit) => fails(edit(sequence)));
  return [
    sequence,
    ...leaps(sequence.steps).map((steps) => ({ ...sequence, steps })),
    ...edits.map((edit) => edit(sequence)),
    ...harmless.map((_, count) => harmless.slice(0, count + 1).reduce((form, edit) => edit(form), sequence)),
  ];
}
