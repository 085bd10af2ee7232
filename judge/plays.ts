/** Shares the record out among the plays, and hands each on as soon as its share is whole, so that none is kept long. */
import { Lanes } from "../evidence-schema/lanes.ts";
import { type Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Progress } from "./replay.ts";

export type Begin = Extract<Entry, { kind: "begin" }>;

/** One playing of a scenario. A scenario has a second play only as an isolated retry. */
export interface Play {
  readonly begin: Begin;
  /** The scenario's entries, and those about its server or the whole run, up to the first probe after its end. */
  readonly entries: Entry[];
  readonly progress: Progress;
}

interface Share {
  readonly play: Play;
  state: "under way" | "ended" | "probed";
}

export class Plays {
  private readonly lanes = new Lanes();
  private readonly open = new Map<string, Share>();
  /** By scenario, how many of its lines in the witnesses the record has yet to show. A call may come long after the end. */
  private readonly due = new Map<string | null, number>();

  constructor(
    witnessed: readonly { readonly scenario: string | null }[],
    private readonly progressOf: (begin: Begin) => Progress,
    private readonly onComplete: (play: Play) => void,
  ) {
    for (const { scenario } of witnessed) this.owe(scenario, 1);
  }

  add(entry: Entry): void {
    this.lanes.note(entry);
    const scenario = scenarioOf(entry);
    if (entry.kind === "model-call" || entry.kind === "model-refused" || entry.kind === "visit") this.owe(scenario, -1);
    if (entry.kind === "begin") {
      this.close(entry.scenario);
      const play = { begin: entry, entries: [], progress: this.progressOf(entry) };
      this.open.set(entry.scenario, { play, state: "under way" });
    } else if (scenario !== null) {
      const share = this.open.get(scenario);
      share?.play.entries.push(entry);
      if (share?.state === "under way" && entry.kind === "end") share.state = "ended";
    } else for (const [id, share] of this.open) this.addCommon(entry, id, share);
  }

  /** Hands on the scenario's play as it stands. */
  close(id: string): void {
    const share = this.open.get(id);
    this.open.delete(id);
    if (share) this.onComplete(share.play);
  }

  /** The record has no more entries. */
  closeAll(): void {
    for (const id of this.open.keys()) this.close(id);
  }

  private addCommon(entry: Entry, id: string, share: Share): void {
    const { entries } = share.play;
    if (share.state === "under way" && this.lanes.concerns(entry, id)) entries.push(entry);
    if (share.state === "under way" || entry.kind !== "probe") return;
    if (share.state === "ended") entries.push(entry);
    else if (!this.due.get(id)) this.close(id);
    share.state = "probed";
  }

  private owe(scenario: string | null, count: number): void {
    this.due.set(scenario, (this.due.get(scenario) ?? 0) + count);
  }
}
