/**
 * One scenario's share of the record, as it arrives. It is all that `drive` can sense: even time passes only by
 * the stamps on its entries. That is why a `drive` does the same in the verifier as in the judge's replay.
 */
import type { Action, Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import { broken, findingOf, HOLDS } from "./finding.ts";
import type { Ending, Host, Performance } from "./program.ts";

type Without<Union, Key extends string> = Union extends unknown ? Omit<Union, Key> : never;
export type Intent = Without<Action, "scenario" | "step">;
export type Picker<T> = (entry: Entry) => T | undefined;

/** An action as the gateway recorded it, and where its answers can begin. */
export interface Taken {
  readonly entry: Entry & Action;
  readonly next: number;
}

/** What else than the scenario's own steps could explain a failure. */
export interface Doubts {
  readonly needsProvider?: boolean;
  /** Another scenario may have killed, wedged or filled the server. */
  readonly disturbed?: boolean;
}

export const SILENCE: Doubts = { needsProvider: true, disturbed: true };

export class Timeline implements Performance {
  ending: Ending | undefined;
  readonly entries: Entry[] = [];
  /** Each gives true when it needs no more entries. */
  private readonly waiters = new Set<(entry: Entry) => boolean>();
  private steps = 0;
  restarting = false;

  constructor(
    readonly scenario: string,
    readonly host: Host,
  ) {}

  deliver(entry: Entry): boolean {
    if (this.ending) return false;
    this.entries.push(entry);
    if (entry.kind === "server" && entry.event === "exited") {
      this.end(broken("the server to stay up", entry.detail, entry.seq), { disturbed: true });
    } else if (entry.kind === "flood") {
      this.end(broken("traffic within the limits", entry.detail, entry.seq));
    }
    const waiting = this.waiters.size;
    for (const waiter of this.waiters) if (waiter(entry)) this.waiters.delete(waiter);
    return this.waiters.size < waiting;
  }

  /** Ends the scenario. The promise never settles, so no `drive` can catch a failure and carry on. */
  end(finding: Finding, { needsProvider = false, disturbed = false }: Doubts = {}): Promise<never> {
    if (!this.ending) {
      this.submit({ kind: "end", label: disturbed ? "disturbed" : "end" }, 0);
      this.ending = { finding, needsProvider };
      this.waiters.clear();
    }
    return new Promise(() => {});
  }

  /** A step that nobody waited for would pass without having been looked at. */
  complete(): Promise<never> {
    return this.end(
      this.waiters.size > 0 ? findingOf(new Error("drive ended before one of its steps: await each")) : HOLDS,
    );
  }

  /** Gives the value of `work`, or ends the scenario if it throws. */
  async guard<T>(work: () => T): Promise<T> {
    try {
      return work();
    } catch (error) {
      return this.end(findingOf(error));
    }
  }

  /** Resolves once the gateway has recorded the action, so that no deadline runs while the verifier is on its way. */
  act(intent: Intent, pauseMs = 0): Promise<Taken> {
    if (this.restarting) return this.end(findingOf(new Error(`"${intent.label}" began during a restart: await that`)));
    const step = this.submit(intent, pauseMs);
    return this.first(this.entries.length, (entry) =>
      "step" in entry && entry.step === step
        ? { entry: entry as Entry & Action, next: this.entries.length }
        : undefined,
    );
  }

  /** What `pick` makes of the first entry, from this index on, of which it makes anything. */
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
      if (!this.ending && !this.entries.slice(from).some(waiter)) this.waiters.add(waiter);
    });
  }

  /** As `first`, but null once the record's clock has gone `ms` further. */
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

  private submit(intent: Intent, pauseMs: number): number {
    if (!this.ending) this.host.submit({ ...intent, scenario: this.scenario, step: this.steps }, pauseMs);
    return this.steps++;
  }
}
