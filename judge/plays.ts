/** Shares the record out among the takes, and hands each on as soon as its share is whole, so that none is kept long. */
import { Lanes } from "../evidence-schema/lanes.ts";
import { type Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Play } from "./replay.ts";

export type Begin = Extract<Entry, { kind: "begin" }>;

/** One playing of a scenario. */
export interface Take {
  readonly begin: Begin;
  /** Its own entries, and those that concern its server or all scenarios, up to the first probe after its end. */
  readonly entries: Entry[];
  readonly play: Play;
}

interface Share {
  readonly take: Take;
  state: "under way" | "ended" | "probed";
}

export class Takes {
  private readonly lanes = new Lanes();
  private readonly open = new Map<string, Share>();
  /** How many of a scenario's lines in the witnesses the record has yet to show. One may come long after its end. */
  private readonly due = new Map<string | null, number>();

  constructor(
    witnessed: readonly { readonly scenario: string | null }[],
    private readonly playOf: (begin: Begin) => Play,
    private readonly onWhole: (take: Take) => void,
  ) {
    for (const { scenario } of witnessed) this.owe(scenario, 1);
  }

  add(entry: Entry): void {
    this.lanes.note(entry);
    const scenario = scenarioOf(entry);
    if (entry.kind === "model-call" || entry.kind === "model-refused" || entry.kind === "visit") this.owe(scenario, -1);
    if (entry.kind === "begin") {
      this.close(entry.scenario);
      const take = { begin: entry, entries: [], play: this.playOf(entry) };
      this.open.set(entry.scenario, { take, state: "under way" });
    } else if (scenario !== null) {
      const share = this.open.get(scenario);
      share?.take.entries.push(entry);
      if (share?.state === "under way" && entry.kind === "end") share.state = "ended";
    } else for (const [id, share] of this.open) this.addCommon(entry, id, share);
  }

  /** The record has no more entries. */
  closeAll(): void {
    for (const id of this.open.keys()) this.close(id);
  }

  private addCommon(entry: Entry, id: string, share: Share): void {
    const { entries } = share.take;
    if (share.state === "under way" && this.lanes.concerns(entry, id)) entries.push(entry);
    if (share.state === "under way" || entry.kind !== "probe") return;
    if (share.state === "ended") entries.push(entry);
    else if (!this.due.get(id)) this.close(id);
    share.state = "probed";
  }

  private owe(scenario: string | null, count: number): void {
    this.due.set(scenario, (this.due.get(scenario) ?? 0) + count);
  }

  private close(id: string): void {
    const share = this.open.get(id);
    this.open.delete(id);
    if (share) this.onWhole(share.take);
  }
}
