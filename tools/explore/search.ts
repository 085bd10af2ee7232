/** Plays new sequences round after round. Smaller forms of those that failed ride along, and share the rounds' restarts. */
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import { count } from "../../reports/text.ts";
import { Found, REPEATS, type Shown, type Shrinker } from "./finding.ts";
import { playRound, type Round, type Setting } from "./round.ts";

/** What a contract brings to a search. */
export interface Explorer<Sequence> extends Shrinker<Sequence> {
  generate(seed: number, count: number): Sequence[];
  bundleOf(sequences: readonly Sequence[]): Buffer;
  /** Failures with the same cause are one finding. `statedBy` is a proposed rule that says the same. */
  classify(failure: RuleVerdict): { cause: string; statedBy: string | undefined };
}

export interface SearchRequest<Sequence> extends Setting {
  readonly seed: number;
  /** For how long new sequences are made. */
  readonly seconds: number;
  /** How much longer the round under way and the shrinking may go on. The repeats get as much again. */
  readonly overtime: number;
  readonly sequences: number;
  /** Whether to make no new sequences once there is a finding. */
  readonly untilFinding: boolean;
  readonly setAside: boolean;
  /** Is called once for each finding that is not set aside. `shrunk` says that it is as small as it gets. */
  keep(finding: Found<Sequence>, shrunk: boolean): Promise<void>;
  say(text: string): void;
}

export interface Searched<Sequence> {
  readonly sequences: number;
  readonly unjudged: number;
  readonly findings: readonly Found<Sequence>[];
  /** By step, then by state. */
  readonly tried: Record<string, Record<string, number>>;
  /** What ended it early. */
  readonly obstacle: Cause | undefined;
}

/** Sequences are made in blocks, so that a seed gives the same ones however the rounds are cut. */
const BLOCK = 16;
const MAX_ROUND = 400;

class Search<Sequence> {
  readonly findings = new Map<string, Found<Sequence>>();
  readonly tried: Searched<Sequence>["tried"] = {};
  sequences = 0;
  unjudged = 0;

  private readonly began = performance.now();
  private readonly made: Sequence[] = [];
  private readonly playedForms = new Set<string>();
  private blocks = 0;
  private roundSize = 2 * BLOCK;

  constructor(
    private readonly explorer: Explorer<Sequence>,
    private readonly request: SearchRequest<Sequence>,
  ) {}

  open(): Found<Sequence>[] {
    return [...this.findings.values()].filter((finding) => finding.isOpen());
  }

  keep(finding: Found<Sequence>): Promise<void> {
    return this.request.keep(finding, finding.forms(this.playedForms).length === 0);
  }

  /** Gives false when there is nothing left to do. */
  async step(): Promise<boolean> {
    const forms = this.left() > 0 ? this.forms() : [];
    if (forms.length === 0) await this.repeat(this.open());
    // Shrinking takes several rounds, so those are kept short.
    const fresh = this.fresh(forms.length > 0 ? BLOCK : this.roundSize);
    if (fresh.length + forms.length === 0) return false;

    const counted = this.counted();
    const shrinking = forms.length > 0 ? `, and ${forms.length} to shrink ${count(this.open().length, "finding")}` : "";
    this.request.say(
      `${count(this.sequences, "sequence")}, ${count(counted, "finding")}, ${this.findings.size - counted} set aside. Playing ${fresh.length} more${shrinking}`,
    );
    const [all, before] = [[...fresh, ...forms], this.seconds()];
    const round = await playRound(this.explorer.bundleOf(all), this.request, this.left());
    this.learn(round, fresh, forms);
    if (round.obstacle) throw round.obstacle;
    if (round.failures.every((each) => !each) && this.left() > 0)
      throw new Blocked("not-observed", "No sequence of a round could be judged.");

    // A round should be long beside a start of the server, and end at about the time at which the search does.
    const wanted = Math.min(Math.max(15 * round.startSeconds, 8), this.request.seconds - this.seconds());
    this.roundSize = Math.round(
      Math.min(Math.max((all.length * wanted) / (this.seconds() - before), BLOCK), 3 * all.length, MAX_ROUND),
    );
    return true;
  }

  private seconds(): number {
    return (performance.now() - this.began) / 1000;
  }

  private left(): number {
    return this.request.seconds + this.request.overtime - this.seconds();
  }

  private counted(): number {
    return [...this.findings.values()].filter(({ about }) => !about.setAside).length;
  }

  private fresh(room: number): Sequence[] {
    const { seed, seconds, sequences, untilFinding } = this.request;
    const over = this.seconds() >= seconds || (untilFinding && this.counted() > 0);
    const wanted = over ? 0 : Math.min(room, sequences - this.sequences);
    while (this.made.length < wanted)
      this.made.push(...this.explorer.generate(Math.imul(seed, 1_000_003) ^ this.blocks++, BLOCK));
    return this.made.splice(0, wanted);
  }

  /** Each is played once, for whichever findings it may shrink. The smallest come first. */
  private forms(): Sequence[] {
    const { sizeOf } = this.explorer;
    const all = this.open().flatMap((finding) => finding.forms(this.playedForms));
    const distinct = new Map(all.map((form) => [JSON.stringify(form), form]));
    return [...distinct.values()].sort((a, b) => sizeOf(a) - sizeOf(b)).slice(0, MAX_ROUND - BLOCK);
  }

  private learn(round: Round, fresh: readonly Sequence[], forms: readonly Sequence[]): void {
    for (const [index, sequence] of [...fresh, ...forms].entries()) {
      const [failures, isNew] = [round.failures[index], index < fresh.length];
      for (const failure of failures ?? []) this.note({ sequence, failure, round }).seen += Number(isNew);
      if (isNew) this[failures ? "sequences" : "unjudged"] += 1;
      // A form that was cut off has not been tried.
      else if (failures || (this.left() > 0 && !round.obstacle)) this.playedForms.add(JSON.stringify(sequence));
    }
    for (const [step, state] of round.tried.slice(0, fresh.length).flat())
      this.tried[step] = { ...this.tried[step], [state]: (this.tried[step]?.[state] ?? 0) + 1 };
  }

  private note(whole: Shown<Sequence>): Found<Sequence> {
    const { cause, statedBy } = this.explorer.classify(whole.failure);
    const setAside = this.request.setAside && statedBy !== undefined;
    // Only a finding that will be kept needs its run.
    const shown = setAside ? { ...whole, round: undefined } : whole;
    const known = this.findings.get(cause);
    const finding = known ?? new Found({ cause, statedBy, setAside, seconds: this.seconds() }, shown, this.explorer);
    if (!known) this.request.say(`${setAside ? "Set aside" : "Found"}: ${cause}`);
    this.findings.set(cause, finding);
    finding.note(shown);
    return finding;
  }

  /** All in one round, since each round costs a start. */
  private async repeat(findings: readonly Found<Sequence>[]): Promise<void> {
    if (findings.length === 0) return;
    const { bundleOf, classify } = this.explorer;
    this.request.say(
      `Playing ${count(findings.length, "finding")} ${REPEATS} times more, to tell sure faults from races`,
    );
    const sequences = findings.flatMap(({ best }) => Array<Sequence>(REPEATS).fill(best.sequence));
    const round = await playRound(bundleOf(sequences), this.request, Math.max(this.left(), this.request.overtime));
    if (round.obstacle) throw round.obstacle;
    for (const [index, finding] of findings.entries()) {
      const judged = round.failures.slice(index * REPEATS, (index + 1) * REPEATS).filter((each) => each !== undefined);
      const same = judged.flatMap((all) => all.find((each) => classify(each).cause === finding.about.cause) ?? []);
      finding.repeats = { played: judged.length, failed: same.length };
      if (same[0]) finding.best = { ...finding.best, failure: same[0], round };
      await this.keep(finding);
    }
  }
}

export async function search<Sequence>(
  explorer: Explorer<Sequence>,
  request: SearchRequest<Sequence>,
): Promise<Searched<Sequence>> {
  const state = new Search(explorer, request);
  let obstacle: Cause | undefined;
  try {
    while (await state.step());
    if (state.sequences <= state.unjudged)
      throw new Blocked(
        "not-observed",
        `Only ${state.sequences} of ${state.sequences + state.unjudged} sequences were judged in the time.`,
      );
  } catch (error) {
    obstacle = causeOf(error);
  }
  for (const finding of state.open()) await state.keep(finding);
  const { sequences, unjudged, tried } = state;
  return { sequences, unjudged, tried, findings: [...state.findings.values()], obstacle };
}
