/** Sends the writes that scenarios have handed over, so that the kill can follow their replies at once. */
import { setTimeout } from "node:timers/promises";
import type { Action } from "../../evidence-schema/record.ts";
import type { Run } from "../run.ts";

export type Request = Extract<Action, { kind: "request" }>;

export interface LastWriteTimes {
  /** For each scenario, when its first reply was recorded. */
  readonly firstReplyMs: ReadonlyMap<string, number>;
  /** The controller's own longest pause meanwhile. A reply may have lain unread for that long. */
  readonly stallMs: number;
}

const TICK_MS = 5;

/** `send` resolves when the answer is in the record. Like any request, each write gets `deadlines.wait` for that. */
export async function sendLastWrites(
  run: Run,
  writes: readonly Request[],
  send: (request: Request) => Promise<void>,
): Promise<LastWriteTimes> {
  const { wait } = run.plan.configuration.deadlines;
  const firstReplyMs = new Map<string, number>();
  let lastTickMs = run.now();
  let stallMs = 0;
  const tick = (): void => {
    stallMs = Math.max(stallMs, Math.round(run.now() - lastTickMs));
    lastTickMs = run.now();
  };
  const write = async (request: Request): Promise<void> => {
    const { scenario, label, step } = request;
    const isSilent = await Promise.race([send(request), setTimeout(wait * 1000, true, { ref: false })]);
    if (isSilent) run.record({ kind: "broken", scenario, label, step, detail: `none in ${wait} s` });
    if (!firstReplyMs.has(scenario)) firstReplyMs.set(scenario, run.now());
  };

  const ticker = setInterval(tick, TICK_MS);
  await Promise.all(writes.map(write)).finally(() => clearInterval(ticker));
  tick();
  return { firstReplyMs, stallMs };
}
