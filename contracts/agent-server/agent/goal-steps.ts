/** The goal loop: the agent works, a judge gives a verdict, and the server saves the goal's status as an event. */
import { either, type Observed, type Seen, type Stage, shape, type TypeOf } from "../../kit/index.ts";
import type { Answer } from "../answers.ts";
import { type Chat, get, post } from "../client.ts";
import { cueOf } from "../history.ts";
import { type Event, Page, Success } from "../schemas.ts";
import { callsOf, eventsOf } from "./reading.ts";

const GoalStatus = shape("status of a goal", {
  active: "boolean",
  status: "string",
  iteration: "integer",
  max_iterations: "integer",
  objective: "string",
  "verdict?": either("null", { score: "number", complete: "boolean", missing: "string" }),
});
type GoalStatus = TypeOf<typeof GoalStatus>;

export const NOT_YET = { score: 0.25, complete: false, missing: "STILL-MISSING" };
export const COMPLETE = { score: 1, complete: true, missing: "" };

/** The judge is offered no tools, which tells its calls from the agent's. */
export function byJudge(answer: Answer): Answer {
  return (text) => ({ ...answer(text), when: { hasTools: false } });
}

export function byAgent(answer: Answer): Answer {
  return (text) => ({ ...answer(text), when: { hasTools: true } });
}

export function verdict(given: object | string): Answer {
  const text = typeof given === "string" ? given : JSON.stringify(given);
  return byJudge(() => ({ kind: "text", text }));
}

export const working: Answer = byAgent(() => ({ kind: "text", text: "WORK-DONE" }));

function endsGoal({ key, value }: Event, objective: string): boolean {
  const status = value as Partial<GoalStatus> | null | undefined;
  return key === "goal" && status?.objective === objective && status.active === false;
}

/** One goal of a conversation. Its objective is the cue of its script. */
export class Goal {
  /** The ids of the events that have ended the goal so far. */
  private readonly ends = new Set<string>();

  private constructor(
    private readonly stage: Stage,
    private readonly chat: Chat,
    readonly cue: string,
  ) {}

  /** The script and the request both have the label. */
  static async start(stage: Stage, chat: Chat, label: string, answers: Answer[], more: object = {}): Promise<Goal> {
    const goal = new Goal(stage, chat, await chat.script(label, ...answers));
    await goal.begin(label, "goal", { objective: goal.cue, ...more });
    return goal;
  }

  resume(label: string): Promise<void> {
    return this.begin(label, "goal/resume", {});
  }

  /**
   * Waits until the goal has become inactive once more. A goal that stays active stops the scenario,
   * unless the wait is `patient`.
   */
  async ended({ patient = false } = {}): Promise<void> {
    const awaited = patient ? undefined : "the end of the goal";
    const latest = get(`${this.chat.path}/events/search?source=environment&sort_order=TIMESTAMP_DESC&limit=20`);
    await this.stage.poll("wait for the goal", latest, Page, awaited, ({ items }) => {
      const end = items.find((event) => endsGoal(event, this.cue) && !this.ends.has(event.id));
      if (end) this.ends.add(end.id);
      return end !== undefined;
    });
  }

  /** The server says 409 for a moment after a run or a goal has ended. */
  private async begin(label: string, route: string, body: object): Promise<void> {
    const request = post(`${this.chat.path}/${route}`, body);
    await this.stage.bodyOf(request, await this.stage.insist(label, request, 409), 200, Success);
  }
}

/** The statuses of the goal that was started under the label `goal`, in the history `saved`. */
export function statusesOf(record: Observed, goal: string, saved: string): Seen<GoalStatus[]> {
  const { value: events, at } = eventsOf(record, saved, "ConversationStateUpdateEvent");
  const statuses = events
    .filter(({ key }) => key === "goal")
    .map(({ value }) => record.parse(JSON.stringify(value), GoalStatus, at).value);
  return { value: statuses.filter(({ objective }) => objective === cueOf(record, goal)), at };
}

/** Who made each model call of a goal. */
export function callersOf(record: Observed, goal: string): Seen<string[]> {
  const { value, at } = callsOf(record, goal);
  return { value: value.map(({ tools }) => (tools.length > 0 ? "agent" : "judge")), at };
}
