/** Makes sequences up. No bundle contains this file. */
import fc from "fast-check";
import { type Move, makesChat, type Plan, type Sequence, type Step, type Twin } from "./sequence.ts";

const MAX_CHATS = 3;
const MAX_RESTARTS = 2;

/** A guess at a conversation's state. It only steers the choice of steps, so a wrong guess costs nothing but a step. */
interface Guess {
  confirm: boolean;
  spoken?: boolean;
  holding?: Plan | undefined;
  waiting?: boolean;
  sockets: number;
  deleted?: boolean;
}

interface Model {
  readonly confirm: boolean;
  readonly chats: Guess[];
  restarts: number;
}

function applies(move: Move, chat: Guess, { chats, restarts }: Model): boolean {
  if (move.do === "release") return chat.holding !== undefined;
  if (move.do === "accept") return chat.waiting === true;
  if (move.do === "run") return chat.spoken === true;
  if (move.do === "stall" || move.do === "leave") return chat.sockets > 0;
  if (move.do === "rewind" || move.do === "count") return chat.spoken === true && chat.holding === undefined;
  if (makesChat(move)) return chats.length < MAX_CHATS;
  return move.do !== "restart" || restarts < MAX_RESTARTS;
}

/** What the model answers during this step, if the step lets an answer through. */
function answerIn(move: Move, chat: Guess): Plan | undefined {
  if (move.do === "release") return chat.holding;
  return move.do === "ask" && !move.held && !chat.holding ? move.answer : undefined;
}

function updateGuess(move: Move, chat: Guess, model: Model): void {
  const answer = answerIn(move, chat);
  if (answer) chat.waiting = chat.confirm && answer.includes("command");
  if (["run", "accept", "reject"].includes(move.do)) chat.waiting = false;
  if (move.do === "ask" || move.do === "note") chat.spoken = true;
  if (move.do === "ask" && move.held) chat.holding ??= move.answer;
  if (move.do === "release" || move.do === "interrupt") chat.holding = undefined;
  if (move.do === "policy") chat.confirm = move.confirm;
  if (move.do === "connect") chat.sockets += 1;
  if (move.do === "leave") chat.sockets -= 1;
  if (move.do === "delete") chat.deleted = true;
  if (move.do === "create") model.chats.push({ confirm: model.confirm, sockets: 0 });
  if (move.do === "fork") model.chats.push({ ...chat, holding: undefined, sockets: 0 });
  if (move.do === "child") model.chats.push({ confirm: chat.confirm, spoken: true, waiting: chat.confirm, sockets: 0 });
  if (move.do !== "restart") return;
  model.restarts += 1;
  for (const each of model.chats) {
    each.holding = undefined;
    each.sockets = 0;
  }
}

/** `back` counts from the newest conversation. The "system" that a command acts on is the list of steps. */
function command(move: Move, back: number, inRun: boolean): fc.Command<Model, Step[]> {
  const indexIn = ({ chats }: Model): number => Math.max(chats.findLastIndex(({ deleted }) => !deleted) - back, 0);
  const needsChat = move.do !== "create" && move.do !== "restart";
  return {
    check(model) {
      const chat = model.chats[indexIn(model)] as Guess;
      if (inRun && !chat.holding && !chat.waiting) return false;
      if (needsChat && chat.deleted) return false;
      return applies(move, chat, model);
    },
    run(model, steps) {
      const chat = indexIn(model);
      updateGuess(move, model.chats[chat] as Guess, model);
      steps.push(needsChat && chat > 0 ? { ...move, chat } : move);
    },
  };
}

/** A step with no parameters, and its weight. */
function plain(verb: Move["do"], weight: number): [fc.Arbitrary<Move>, number] {
  return [fc.constant({ do: verb } as Move), weight];
}

const PLANS = fc.constantFrom<Plan>("text", "finish", "command", "command", "two commands", "error");
const POLICIES = fc.boolean().map((confirm): Move => ({ do: "policy", confirm }));
const AFTER = fc.constantFrom<{ after?: number }>(
  {},
  { after: -1 },
  { after: -1 },
  { after: 0 },
  { after: 3 },
  { after: 1000 },
);

/** A step that applies only now and then weighs more, so that it is taken when it can be. */
const MOVES: [fc.Arbitrary<Move>, number][] = [
  [fc.tuple(PLANS, fc.boolean()).map(([answer, held]) => ({ do: "ask", answer, ...(held && { held }) })), 14],
  [POLICIES, 3],
  [
    fc
      .tuple(fc.constantFrom("session" as const, "legacy" as const), AFTER)
      .map(([socket, after]) => ({ do: "connect", socket, ...after })),
    4,
  ],
  plain("release", 14),
  plain("accept", 10),
  plain("run", 4),
  plain("note", 3),
  plain("pause", 4),
  plain("interrupt", 3),
  plain("reject", 3),
  plain("secret", 3),
  plain("title", 1),
  plain("switch", 2),
  plain("stall", 1),
  plain("leave", 2),
  plain("create", 1),
  plain("fork", 2),
  plain("delete", 1),
  plain("restart", 2),
];

/** Most faults are in what happens during a run, so these steps weigh more there. */
const IN_RUN = [
  plain("pause", 7),
  plain("restart", 2),
  plain("note", 2),
  plain("reject", 2),
  plain("run", 2),
  [POLICIES, 4] as const,
];

const REAL_ONLY = [plain("child", 3), plain("rewind", 8), plain("count", 8)];

function commandsOf(
  [moves, weight]: readonly [fc.Arbitrary<Move>, number],
  inRun: boolean,
): fc.Arbitrary<fc.Command<Model, Step[]>>[] {
  return Array(weight).fill(
    fc.tuple(moves, fc.constantFrom(0, 0, 0, 1, 2)).map(([move, back]) => command(move, back, inRun)),
  );
}

const COMMANDS = [
  ...MOVES.flatMap((each) => commandsOf(each, false)),
  ...IN_RUN.flatMap((each) => commandsOf(each, true)),
];

const REAL_COMMANDS = [...COMMANDS, ...REAL_ONLY.flatMap((each) => commandsOf(each, false))];

function twinsOf(steps: readonly Step[]): Twin[] {
  const has = (verb: string): boolean => steps.some((step) => step.do === verb);
  const twins: Twin[] = [];
  if (has("connect")) twins.push("no sockets");
  if (has("restart")) twins.push("no restart");
  return [...twins, "other streaming", "busy neighbour"];
}

function sequencesOf(choices: fc.Arbitrary<fc.Command<Model, Step[]>>[]): fc.Arbitrary<Sequence> {
  return fc
    .tuple(fc.commands(choices, { maxCommands: 28, size: "max" }), fc.boolean(), fc.boolean(), fc.boolean(), fc.nat(11))
    .map(([commands, confirm, secret, stream, twin]) => {
      const steps: Step[] = [];
      fc.modelRun(() => ({ model: { confirm, chats: [{ confirm, sockets: 0 }], restarts: 0 }, real: steps }), commands);
      return {
        ...(confirm && { confirm }),
        ...(secret && { secret }),
        ...(stream && { stream }),
        // Most numbers are past the end of the list, and give a sequence with no twin.
        twin: twinsOf(steps)[twin],
        steps,
      };
    })
    .filter(({ steps }) => steps.length >= 3);
}

/** With `real`, the sequences also have the steps that the reference server lacks. */
export function generate(seed: number, count: number, { real = false } = {}): Sequence[] {
  return fc.sample(sequencesOf(real ? REAL_COMMANDS : COMMANDS), { seed, numRuns: count, unbiased: true });
}
