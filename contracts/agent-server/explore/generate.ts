/** Makes sequences up. It is in no bundle. */
import fc from "fast-check";
import type { Move, Plan, Sequence, Step, Twin } from "./sequence.ts";

const MAX_CHATS = 3;

/** A guess at a conversation's state. It only steers the choice of steps, so a wrong one costs nothing but a step. */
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
  if (move.do === "create" || move.do === "fork") return chats.length < MAX_CHATS;
  return move.do !== "restart" || restarts < 2;
}

function guess(move: Move, chat: Guess, model: Model): void {
  const answered =
    move.do === "release" ? chat.holding : move.do === "ask" && !move.held && !chat.holding ? move.answer : undefined;
  if (answered || ["run", "accept", "reject"].includes(move.do))
    chat.waiting = chat.confirm && answered?.includes("command");
  if (move.do === "ask" || move.do === "note") chat.spoken = true;
  if (move.do === "ask" && move.held) chat.holding ??= move.answer;
  if (move.do === "release" || move.do === "interrupt") chat.holding = undefined;
  if (move.do === "policy") chat.confirm = move.confirm;
  if (move.do === "connect" || move.do === "leave") chat.sockets += move.do === "connect" ? 1 : -1;
  if (move.do === "delete") chat.deleted = true;
  if (move.do === "create") model.chats.push({ confirm: model.confirm, sockets: 0 });
  if (move.do === "fork") model.chats.push({ ...chat, holding: undefined, sockets: 0 });
  if (move.do === "restart") for (const each of model.chats) Object.assign(each, { holding: undefined, sockets: 0 });
  if (move.do === "restart") model.restarts += 1;
}

/** `back` counts from the newest conversation. The "system" that a command acts on is the list of steps. */
function command(move: Move, back: number, inRun: boolean): fc.Command<Model, Step[]> {
  const indexIn = ({ chats }: Model): number => Math.max(chats.findLastIndex(({ deleted }) => !deleted) - back, 0);
  return {
    check(model) {
      const chat = model.chats[indexIn(model)] as Guess;
      if (inRun && !chat.holding && !chat.waiting) return false;
      return (!chat.deleted || move.do === "create" || move.do === "restart") && applies(move, chat, model);
    },
    run(model, steps) {
      const chat = indexIn(model);
      guess(move, model.chats[chat] as Guess, model);
      steps.push(chat === 0 || move.do === "create" || move.do === "restart" ? move : { ...move, chat });
    },
  };
}

function only(verb: Move["do"], weight: number): [fc.Arbitrary<Move>, number] {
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
  ...[only("release", 14), only("accept", 10), only("run", 4), only("note", 3), only("pause", 4), only("interrupt", 3)],
  ...[only("reject", 3), only("secret", 3), only("title", 1), only("switch", 2), only("stall", 1), only("leave", 2)],
  ...[only("create", 1), only("fork", 2), only("delete", 1), only("restart", 2)],
];

/** Most faults are in what happens during a run, so these weigh more there. */
const IN_RUN = [
  only("pause", 7),
  only("restart", 2),
  only("note", 2),
  only("reject", 2),
  only("run", 2),
  [POLICIES, 4] as const,
];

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

function twinsOf(steps: readonly Step[]): Twin[] {
  const has = (verb: string): boolean => steps.some((step) => step.do === verb);
  return [
    ...(has("connect") ? ["no sockets" as const] : []),
    ...(has("restart") ? ["no restart" as const] : []),
    "other streaming",
    "busy neighbour",
  ];
}

const SEQUENCES: fc.Arbitrary<Sequence> = fc
  .tuple(fc.commands(COMMANDS, { maxCommands: 28, size: "max" }), fc.boolean(), fc.boolean(), fc.boolean(), fc.nat(11))
  .map(([commands, confirm, secret, stream, twin]) => {
    const steps: Step[] = [];
    fc.modelRun(() => ({ model: { confirm, chats: [{ confirm, sockets: 0 }], restarts: 0 }, real: steps }), commands);
    return {
      ...(confirm && { confirm }),
      ...(secret && { secret }),
      ...(stream && { stream }),
      twin: twinsOf(steps)[twin],
      steps,
    };
  })
  .filter(({ steps }) => steps.length >= 3);

export function generate(seed: number, count: number): Sequence[] {
  return fc.sample(SEQUENCES, { seed, numRuns: count, unbiased: true });
}
