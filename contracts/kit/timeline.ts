/**
 * One scenario's share of the record, as it arrives. `drive` can sense nothing else: even time passes only by
 * the stamps on the entries. That is why a `drive` does the same in the verifier as in the judge's replay.
 */
import type { Action, Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { broken, findingOf, HOLDS } from "./finding.ts";
import type { Ending, Host, ScenarioPlay } from "./program.ts";

type Without<Union, Key extends string> = Union extends unknown ? Omit<Union, Key> : never;
/** An action before it has been given its scenario and its number. */
export type NewAction = Without<Action, "scenario" | "step">;
/** Gives a result for the entry that is waited for, and undefined for any other entry. */
export type Picker<T> = (entry: Entry) => T | undefined;

export interface RecordedAction {
  readonly entry: Entry & Action;
  /** The index in the timeline from which answers to the action can come. */
  readonly next: number;
}

/** What could explain a failure, other than the scenario's own steps. */
export interface OtherCauses {
  /** The server may have been waiting for a provider that it cannot reach. */
  readonly needsProvider?: boolean;
  /** Another scenario may have killed, wedged or filled the server. */
  readonly disturbed?: boolean;
}

export const DISTURBED: OtherCauses = { disturbed: true };
/** Either cause can explain why a wait ran out. */
export const SILENCE: OtherCauses = { needsProvider: true, disturbed: true };

export class Timeline implements ScenarioPlay {
  ending: Ending | undefined;
  readonly entries: Entry[] = [];
  /** A waiter gives true when it needs no more entries. */
  private readonly waiters = new Set<(entry: Entry) => boolean>();
  private steps = 0;
  /** While the scenario waits for a restart, it may take no other step. */
  restarting = false;

  constructor(
    readonly scenario: string,
    readonly host: Host,
  ) {}

  deliver(entry: Entry): boolean {
    if (this.ending) return false;
    this.entries.push(entry);
    if (entry.kind === "server" && entry.event === "exited") {
      this.end(broken(`the ${entry.second ? "second " : ""}server to stay up`, entry.detail, entry.seq), DISTURBED);
    } else if (entry.kind === "flood") {
      this.end(broken("traffic within the limits", entry.detail, entry.seq));
    }
    const waiting = this.waiters.size;
    for (const waiter of this.waiters) {
      const isSatisfied = waiter(entry);
      if (isSatisfied) this.waiters.delete(waiter);
    }
    return this.waiters.size < waiting;
  }

  /** Ends the scenario. The promise never settles, so no `drive` can catch a failure and carry on. */
  end(finding: Finding, { needsProvider = false, disturbed = false }: OtherCauses = {}): Promise<never> {
    if (!this.ending) {
      this.submit({ kind: "end", label: disturbed ? "disturbed" : "end" }, 0);
      this.ending = { finding, needsProvider };
      this.waiters.clear();
    }
    return new Promise(() => {});
  }

  /**
   * Ends a scenario whose `drive` has returned. A step that was not awaited would pass unchecked, so it is an error.
   */
  complete(): Promise<never> {
    if (this.waiters.size === 0) return this.end(HOLDS);
    return this.end(findingOf(new Error("drive ended before one of its steps: await each")));
  }

  /** Gives the value of `work`, or ends the scenario if `work` throws. */
  async guard<T>(work: () => T): Promise<T> {
    try {
      return work();
    } catch (error) {
      return this.end(findingOf(error));
    }
  }

  /** Resolves once the gateway has recorded the action, so that no deadline runs while the verifier is on its way. */
  act(action: NewAction, pauseMs = 0): Promise<RecordedAction> {
    if (this.restarting) return this.end(findingOf(new Error(`"${action.label}" began during a restart: await that`)));
    const step = this.submit(action, pauseMs);
    return this.first(this.entries.length, (entry) =>
      "step" in entry && entry.step === step
        ? { entry: entry as Entry & Action, next: this.entries.length }
        : undefined,
    );
  }

  /** Waits for the first entry, from the index `from` on, that `pick` accepts. Gives `pick`'s result. */
  first<T>(from: number, pick: Picker<T>): Promise<T> {
    return new Promise((resolve) => {
      const waiter = (entry: Entry): boolean => {
        try {
          const value = pick(entry);
          if (value !== undefined) resolve(value);
          return value !== undefined;
        } catch (error) {
          void this.end(findingOf(error));
          return true;
        }
      };
      if (this.ending) return;
      for (const entry of this.entries.slice(from)) {
        const isSatisfied = waiter(entry);
        if (isSatisfied) return;
      }
      this.waiters.add(waiter);
    });
  }

  /** As `first`, but gives null once `ms` have passed on the record's clock. */
  within<T>(ms: number, from: number, pick: Picker<T>): Promise<T | null> {
    const sinceMs = this.entries.at(-1)?.ms ?? 0;
    return this.first(from, (entry) => {
      if (entry.ms <= sinceMs + ms) return pick(entry);
      this.host.timedOut?.(sinceMs, entry.ms);
      return null;
    });
  }

  /** As `first`, but silence past the configured deadline ends the scenario. */
  async expect<T>(what: string, from: number, pick: Picker<T>): Promise<T> {
    const since = this.entries.findLast((entry) => entry.kind !== "probe")?.seq;
    const value = await this.within(this.host.waitMs, from, pick);
    const silence = `none in ${this.host.waitMs / 1000} s`;
    return value ?? this.end(broken(what, silence, since, this.entries.at(-1)?.seq), SILENCE);
  }

  /** Gives the action's number. */
  private submit(action: NewAction, pauseMs: number): number {
    const step = this.steps;
    if (!this.ending) this.host.submit({ ...action, scenario: this.scenario, step }, pauseMs);
    this.steps += 1;
    return step;
  }
}
