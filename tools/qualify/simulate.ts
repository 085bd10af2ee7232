/**
 * Plays a scenario with no server: each step gets the answers that an edited recording has for it, and waits run out on a
 * simulated clock. So an edit proves a rule only if a server that answered in that way would fail the rule.
 */
import { inflate, Player, validate } from "../../contracts/kit/host.ts";
import type { Program } from "../../contracts/kit/program.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import { type Action, type Entry, type Fact, isAction } from "../../evidence-schema/record.ts";
import { Finding } from "../../evidence-schema/verdict.ts";
import { UnusableEdit } from "./edit-recording.ts";
import type { Item, Recording } from "./recording.ts";

/** What the good run was played with. */
export interface Setting {
  readonly program: Program;
  readonly seed: string;
  readonly configuration: Configuration;
}

/** An action that `drive` has taken, and that has no entry yet. */
interface Owed {
  readonly action: Action;
  /** Whether it is a further round of a poll. */
  readonly isRepeat: boolean;
}

const TICK_MS = 1000;
/** Far more than any wait. A `drive` that still waits after that has lost the outcome of a control. */
const MAX_TICKS = 10_000;

function isSameStep(entry: Entry, { kind, label }: Action): boolean {
  return isAction(entry) && entry.kind === kind && entry.label === label;
}

function repeats(action: Action, previous: Action | undefined): boolean {
  const isPolled = action.kind === "request" || action.kind === "read";
  return isPolled && previous?.kind === action.kind && previous.label === action.label && previous.path === action.path;
}

class Simulation {
  private readonly entries: Entry[] = [];
  private readonly calls: ModelCall[] = [];
  private readonly visits: Visit[] = [];
  private readonly owed: Owed[] = [];
  /** The simulated number of each recorded step that `drive` has taken again. */
  private readonly steps = new Map<number, number>();
  private readonly player: Player;
  private ticks = 0;

  constructor(private readonly setting: Setting) {
    const { program, seed, configuration } = setting;
    this.player = new Player(program, seed, configuration, (action, pauseMs) => {
      this.owed.push({ action, isRepeat: pauseMs > 0 });
    });
  }

  async play(recording: Recording): Promise<void> {
    let previous: Action | undefined;
    for (const [index, item] of recording.entries()) {
      const ending = this.player.ending(0);
      if (ending && ending.finding.result !== "pass") break;
      const { entry } = item;
      if (isAction(entry)) {
        await this.meet(entry, repeats(entry, previous), recording.slice(index + 1));
        previous = entry;
      } else {
        await this.answer(item);
      }
    }
    for (const { action } of this.owed.splice(0)) await this.emit(action);
  }

  findingOf(rule: string): Finding {
    const { entries, calls, visits } = this;
    const ending = this.player.ending(0)?.finding;
    if (rule.endsWith("/completes")) return Finding.parse(ending);
    const finding = Finding.parse(this.setting.program.check(rule, { entries, calls, visits, validate, inflate }));
    // The kit's readers fail any rule at an answer that stops the scenario, even a rule that checks nothing.
    // A common rule is meant to read that answer too, and many scenarios have no other kind of answer.
    const rules = this.setting.program.manifest.scenarios.flatMap((scenario) => scenario.rules);
    const isCommon = rules.some(({ id, common }) => id === rule && common);
    const stoppedAt = ending?.result === "fail" && !isCommon ? ending.entries : [];
    if (finding.result === "fail" && finding.entries.some((seq) => stoppedAt.includes(seq))) {
      throw new UnusableEdit("The edited answer stops the scenario, so it proves only the rule `completes`.");
    }
    return finding;
  }

  /**
   * Goes on until `drive` takes this recorded step, has gone past it, or has ended.
   * Nothing waits for a further round of a poll, since an edit may have ended that poll sooner.
   */
  private async meet(recorded: Entry & Action, isFurtherRound: boolean, later: Recording): Promise<void> {
    for (;;) {
      const same = this.take(({ action }) => isSameStep(recorded, action));
      if (same) {
        this.steps.set(recorded.step, same.step);
        return this.emit(same, recorded);
      }
      if (this.player.ending(0)) return;
      const repeat = this.take(({ isRepeat }) => isRepeat);
      const [other] = this.owed;
      if (repeat) await this.answerAgain(repeat);
      else if (isFurtherRound) return;
      else if (!other) await this.tick();
      else if (later.some(({ entry }) => isSameStep(entry, other.action))) return;
      else
        throw new UnusableEdit(
          `The scenario then takes the step "${other.action.label}", for which the record has no answer.`,
        );
    }
  }

  private take(accepts: (owed: Owed) => boolean): Action | undefined {
    const index = this.owed.findIndex(accepts);
    return index < 0 ? undefined : this.owed.splice(index, 1)[0]?.action;
  }

  /** The answers to a step that `drive` has left out are left out too. */
  private async answer({ entry, call, visit }: Item): Promise<void> {
    if ("step" in entry) {
      const step = this.steps.get(entry.step);
      if (step !== undefined) await this.emit({ ...entry, step }, entry);
    } else if (call && "call" in entry) {
      await this.emit({ ...entry, call: this.calls.push(call) - 1 }, entry);
    } else if (visit && entry.kind === "visit") {
      await this.emit({ ...entry, visit: this.visits.push(visit) - 1 }, entry);
    } else {
      await this.emit(entry, entry);
    }
  }

  /** A poll that goes on for longer than it did gets its last answer again. */
  private async answerAgain(action: Action): Promise<void> {
    const last = this.entries.findLast(
      (entry) => (entry.kind === "reply" || entry.kind === "done") && entry.label === action.label,
    );
    await this.tick();
    await this.emit(action);
    if (last && "step" in last) await this.emit({ ...last, step: action.step });
  }

  private async tick(): Promise<void> {
    this.ticks += 1;
    if (this.ticks > MAX_TICKS) throw new UnusableEdit("The scenario then waits for good.");
    const last = this.entries.at(-1) as Entry;
    await this.append({ kind: "probe", healthy: true, detail: "" }, last.ms + TICK_MS, last.incarnation);
  }

  /** `recorded` gives the time, which the simulated waits have moved. Without it, no time passes. */
  private emit(fact: Fact, recorded?: Entry): Promise<void> {
    const last = this.entries.at(-1);
    const ms = Math.max(last?.ms ?? 0, recorded ? recorded.ms + this.ticks * TICK_MS : 0);
    return this.append(fact, ms, (recorded ?? last)?.incarnation ?? 0);
  }

  private async append(fact: Fact, ms: number, incarnation: number): Promise<void> {
    const entry = { ...fact, seq: this.entries.length, ms, incarnation };
    this.entries.push(entry);
    await this.player.feed(entry);
  }
}

/** The rule's finding on a server that answers as in this recording. Throws `UnusableEdit` if the recording cannot tell. */
export async function simulate(setting: Setting, recording: Recording, rule: string): Promise<Finding> {
  const simulation = new Simulation(setting);
  await simulation.play(recording);
  return simulation.findingOf(rule);
}
