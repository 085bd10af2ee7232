/**
 * Plays new sequences round after round.
 * Smaller forms of failed sequences are played in the same rounds, and share their restarts.
 */
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import { count } from "../../reports/text.ts";
import type { Explorer } from "./explorer.ts";
import { Found, REPEATS, type Shown } from "./finding.ts";
import { playRound, type Round, type Setting } from "./round.ts";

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
  /** Is called once for each finding that is not set aside. `shrunk` says that the finding is as small as it gets. */
  keep(finding: Found<Sequence>, shrunk: boolean): Promise<void>;
  say(text: string): void;
}

export interface Searched<Sequence> {
  readonly sequences: number;
  readonly unjudged: number;
  readonly findings: readonly Found<Sequence>[];
  /** By step, then by state. */
  readonly tried: Record<string, Record<string, number>>;
  /** What ended the search early. */
  readonly obstacle: Cause | undefined;
}

/** Sequences are made in blocks, so that a seed gives the same sequences whatever the sizes of the rounds. */
const BLOCK = 16;
const MAX_ROUND = 400;
const MIN_ROUND_SECONDS = 8;
/** A round should take as long as this many starts of the server. */
const STARTS_PER_ROUND = 15;
/** A round has at most this many times the sequences of the round before. */
const MAX_GROWTH = 3;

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
    const forms = this.secondsLeft() > 0 ? this.forms() : [];
    if (forms.length === 0) await this.repeat(this.open());
    // Shrinking takes several rounds, so those rounds are kept short.
    const fresh = this.fresh(forms.length > 0 ? BLOCK : this.roundSize);
    if (fresh.length + forms.length === 0) return false;

    const counted = this.countNotSetAside();
    const shrinking = forms.length > 0 ? `, and ${forms.length} to shrink ${count(this.open().length, "finding")}` : "";
    this.request.say(
      `${count(this.sequences, "sequence")}, ${count(counted, "finding")}, ${this.findings.size - counted} set aside. Playing ${fresh.length} more${shrinking}`,
    );
    const sequences = [...fresh, ...forms];
    const began = this.seconds();
    const round = await playRound(this.explorer, sequences, this.request, this.secondsLeft());
    this.learnFromFresh(round, fresh);
    this.learnFromForms(round, forms, fresh.length);
    if (round.obstacle) throw round.obstacle;
    if (round.outcomes.every((outcome) => !outcome) && this.secondsLeft() > 0)
      throw new Blocked("not-observed", "No sequence of a round could be judged.");
    this.resizeRound(sequences.length, this.seconds() - began, round.startSeconds);
    return true;
  }

  /** A round should be long beside a start of the server, and should end at about the time at which the search ends. */
  private resizeRound(lastSize: number, lastSeconds: number, startSeconds: number): void {
    const worthwhileSeconds = Math.max(STARTS_PER_ROUND * startSeconds, MIN_ROUND_SECONDS);
    const wantedSeconds = Math.min(worthwhileSeconds, this.request.seconds - this.seconds());
    const wantedSize = Math.max((lastSize * wantedSeconds) / lastSeconds, BLOCK);
    this.roundSize = Math.round(Math.min(wantedSize, MAX_GROWTH * lastSize, MAX_ROUND));
  }

  private seconds(): number {
    return (performance.now() - this.began) / 1000;
  }

  private secondsLeft(): number {
    return this.request.seconds + this.request.overtime - this.seconds();
  }

  private countNotSetAside(): number {
    return [...this.findings.values()].filter(({ about }) => !about.setAside).length;
  }

  private fresh(room: number): Sequence[] {
    const { seed, seconds, sequences, untilFinding } = this.request;
    const over = this.seconds() >= seconds || (untilFinding && this.countNotSetAside() > 0);
    const wanted = over ? 0 : Math.min(room, sequences - this.sequences);
    while (this.made.length < wanted) {
      const blockSeed = Math.imul(seed, 1_000_003) ^ this.blocks;
      this.made.push(...this.explorer.generate(blockSeed, BLOCK));
      this.blocks += 1;
    }
    return this.made.splice(0, wanted);
  }

  /** The smaller forms of all open findings, smallest first. A form that several findings share is played once. */
  private forms(): Sequence[] {
    const { sizeOf } = this.explorer;
    const all = this.open().flatMap((finding) => finding.forms(this.playedForms));
    const distinct = new Map(all.map((form) => [JSON.stringify(form), form]));
    return [...distinct.values()].sort((a, b) => sizeOf(a) - sizeOf(b)).slice(0, MAX_ROUND - BLOCK);
  }

  /** The fresh sequences are the first of the round. */
  private learnFromFresh(round: Round, fresh: readonly Sequence[]): void {
    for (const [index, sequence] of fresh.entries()) {
      const outcome = round.outcomes[index];
      if (!outcome) {
        this.unjudged += 1;
        continue;
      }
      this.sequences += 1;
      for (const failure of outcome.failures) {
        const finding = this.note({ sequence, failure, round });
        finding.seen += 1;
      }
      for (const { step, state } of outcome.tried) {
        const counts = this.tried[step] ?? {};
        this.tried[step] = { ...counts, [state]: (counts[state] ?? 0) + 1 };
      }
    }
  }

  /** `offset` is the index of the first form in the round. */
  private learnFromForms(round: Round, forms: readonly Sequence[], offset: number): void {
    const wasCutOff = this.secondsLeft() <= 0 || round.obstacle !== undefined;
    for (const [index, sequence] of forms.entries()) {
      const outcome = round.outcomes[offset + index];
      for (const failure of outcome?.failures ?? []) this.note({ sequence, failure, round });
      if (outcome || !wasCutOff) this.playedForms.add(JSON.stringify(sequence));
    }
  }

  private note(whole: Shown<Sequence>): Found<Sequence> {
    const { cause, statedBy } = whole.failure;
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

  /** Plays each finding again, all in one round, since each round costs a start. */
  private async repeat(findings: readonly Found<Sequence>[]): Promise<void> {
    if (findings.length === 0) return;
    this.request.say(
      `Playing ${count(findings.length, "finding")} ${REPEATS} times more, to tell sure faults from races`,
    );
    const sequences = findings.flatMap(({ best }) => Array<Sequence>(REPEATS).fill(best.sequence));
    const round = await playRound(
      this.explorer,
      sequences,
      this.request,
      Math.max(this.secondsLeft(), this.request.overtime),
    );
    if (round.obstacle) throw round.obstacle;
    for (const [index, finding] of findings.entries()) {
      const judged = round.outcomes.slice(index * REPEATS, (index + 1) * REPEATS).filter((each) => each !== undefined);
      const same = judged.flatMap(({ failures }) => failures.find(({ cause }) => cause === finding.about.cause) ?? []);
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
    let goesOn = true;
    while (goesOn) goesOn = await state.step();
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
