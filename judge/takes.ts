/** Shares the record out among the takes, and judges each as soon as its share is whole. Only the findings are kept. */
import type { Player } from "../contracts/kit/host.ts";
import { Lanes } from "../evidence-schema/lanes.ts";
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import { type Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Finding } from "../evidence-schema/verdict.ts";
import { type Case, findings } from "./findings.ts";

type Findings = ReadonlyMap<string, Finding>;

/** A scenario's own entries, and those that concern its server or all scenarios, up to the first probe after its end. */
interface Share {
  readonly begin: number;
  readonly entries: Entry[];
  state: "under way" | "ended" | "probed";
}

export class Takes {
  private readonly lanes = new Lanes();
  private readonly open = new Map<string, Share>();
  private readonly judged = new Map<string, Findings[]>();
  private readonly retakes: Entry[] = [];
  /** How many of its calls and visits the record has yet to show. One may come long after the scenario's end. */
  private readonly due = new Map<string | null, number>();

  constructor(
    private readonly scenarios: readonly ScenarioSpec[],
    private readonly player: Player,
    private readonly facts: Case,
  ) {
    for (const { scenario } of [...facts.calls, ...facts.visits]) this.owe(scenario, 1);
  }

  add(entry: Entry): void {
    this.lanes.note(entry);
    const scenario = scenarioOf(entry);
    if (entry.kind === "model-call" || entry.kind === "visit") this.owe(scenario, -1);
    if (entry.kind === "begin") {
      this.close(entry.scenario);
      this.open.set(entry.scenario, { begin: entry.seq, entries: [], state: "under way" });
      if (entry.retake) this.retakes.push(entry);
    } else if (scenario !== null) {
      const share = this.open.get(scenario);
      share?.entries.push(entry);
      if (share?.state === "under way" && entry.kind === "end") share.state = "ended";
    } else for (const [id, share] of this.open) this.addCommon(entry, id, share);
  }

  /**
   * A second take replaces the first only if some scenario of its lane was stopped even when alone, and so accounts for the trouble.
   * Otherwise nobody is excused: a second try never erases a failure.
   */
  findings(scenario: ScenarioSpec): Findings {
    this.close(scenario.id);
    const explained = this.retakes.some(
      (begin) => this.lanes.isBeside(begin, scenario.id) && this.player.ending(begin.seq)?.finding.result === "fail",
    );
    return this.judged.get(scenario.id)?.at(explained ? -1 : 0) ?? findings(scenario, [], undefined, this.facts);
  }

  private addCommon(entry: Entry, id: string, share: Share): void {
    if (share.state === "under way" && this.lanes.concerns(entry, id)) share.entries.push(entry);
    if (share.state === "under way" || entry.kind !== "probe") return;
    if (share.state === "ended") share.entries.push(entry);
    else if (!this.due.get(id)) this.close(id);
    share.state = "probed";
  }

  private owe(scenario: string | null, count: number): void {
    this.due.set(scenario, (this.due.get(scenario) ?? 0) + count);
  }

  private close(id: string): void {
    const [share, scenario] = [this.open.get(id), this.scenarios.find((each) => each.id === id)];
    this.open.delete(id);
    if (!share || !scenario) return;
    const found = findings(scenario, share.entries, this.player.ending(share.begin), this.facts);
    this.judged.set(id, [...(this.judged.get(id) ?? []), found]);
  }
}
