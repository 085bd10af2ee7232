/** Plays new sequences round after round. Smaller forms of those that failed ride along, and share the rounds' restarts. */
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import { count } from "../../reports/text.ts";
import { playRound, type Round, type Setting } from "./round.ts";

/** What a contract brings to a search. */
export interface Explorer<Sequence> {
  generate(seed: number, count: number): Sequence[];
  /** `found` is what its failure says. */
  smaller(sequence: Sequence, found: string | undefined): Sequence[];
  sizeOf(sequence: Sequence): number;
  bundleOf(sequences: readonly Sequence[]): Buffer;
  /** Failures with the same cause are one finding. `statedBy` is a proposed rule that says the same. */
  classify(failure: RuleVerdict): { cause: string; statedBy: string | undefined };
}

export interface SearchRequest<Sequence> extends Setting {
  readonly seed: number;
  readonly seconds: number;
  readonly sequences: number;
  /** Whether to make no new sequences once there is a finding. */
  readonly untilFinding: boolean;
  readonly setAside: boolean;
  /** Is called once for each finding that is not set aside, when it is as small as it gets. */
  keep(finding: Found<Sequence>): Promise<void>;
  say(text: string): void;
}

export interface Found<Sequence> {
  readonly cause: string;
  readonly statedBy: string | undefined;
  readonly setAside: boolean;
  /** When it was first seen, and in how many new sequences in all. */
  readonly seconds: number;
  seen: number;
  /** The smallest so far, and the run that shows it. */
  best: { readonly sequence: Sequence; readonly failure: RuleVerdict; readonly round: Round | undefined };
  /** In how many of the repeats it failed again. Absent if the search ended before those. */
  again?: number;
  readonly triedForms: Set<string>;
  roundsLeft: number;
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

export const REPEATS = 5;
/** Sequences are made in blocks, so that a seed gives the same ones however the rounds are cut. */
const BLOCK = 16;
const MAX_ROUND = 400;
const FORMS_A_ROUND = 24;
const SHRINKING_ROUNDS = 15;

class Search<Sequence> {
  readonly findings = new Map<string, Found<Sequence>>();
  readonly tried: Searched<Sequence>["tried"] = {};
  sequences = 0;
  unjudged = 0;

  private readonly began = performance.now();
  private readonly made: Sequence[] = [];
  private blocks = 0;
  private roundSize = 2 * BLOCK;

  constructor(
    private readonly explorer: Explorer<Sequence>,
    private readonly request: SearchRequest<Sequence>,
  ) {}

  /** Those that are not set aside, and have not been kept. */
  open(): Found<Sequence>[] {
    return [...this.findings.values()].filter(({ setAside, again }) => !setAside && again === undefined);
  }

  /** Gives false when there is nothing left to do. */
  async step(): Promise<boolean> {
    const forms: Sequence[] = [];
    for (const finding of this.open()) {
      const own = this.formsOf(finding);
      if (own.length === 0) await this.repeat(finding);
      forms.push(...own);
    }
    // Shrinking takes several rounds, so those are kept short.
    const fresh = this.fresh(forms.length > 0 ? BLOCK : this.roundSize);
    if (fresh.length + forms.length === 0) return false;

    const counted = [...this.findings.values()].filter(({ setAside }) => !setAside).length;
    const shrinking = forms.length > 0 ? `, and ${forms.length} to shrink ${count(this.open().length, "finding")}` : "";
    this.request.say(
      `${count(this.sequences, "sequence")}, ${count(counted, "finding")}, ${this.findings.size - counted} set aside. Playing ${fresh.length} more${shrinking}`,
    );
    const [all, before] = [[...fresh, ...forms], this.seconds()];
    const round = await playRound(this.explorer.bundleOf(all), this.request);
    if (round.failures.every((each) => !each))
      throw new Blocked("not-observed", "No sequence of a round could be judged.");
    for (const [index, sequence] of all.entries())
      for (const failure of round.failures[index] ?? []) this.note({ sequence, failure, round }, index < fresh.length);
    const judged = round.failures.slice(0, fresh.length).filter(Boolean).length;
    this.sequences += judged;
    this.unjudged += fresh.length - judged;
    for (const [step, state] of round.tried)
      this.tried[step] = { ...this.tried[step], [state]: (this.tried[step]?.[state] ?? 0) + 1 };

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

  private fresh(room: number): Sequence[] {
    const { seed, seconds, sequences, untilFinding } = this.request;
    const over =
      this.seconds() >= seconds || (untilFinding && [...this.findings.values()].some(({ setAside }) => !setAside));
    const wanted = over ? 0 : Math.min(room, sequences - this.sequences);
    while (this.made.length < wanted)
      this.made.push(...this.explorer.generate(Math.imul(seed, 1_000_003) ^ this.blocks++, BLOCK));
    return this.made.splice(0, wanted);
  }

  private note(shown: Found<Sequence>["best"], isNew: boolean): void {
    const { cause, statedBy } = this.explorer.classify(shown.failure);
    const setAside = this.request.setAside && statedBy !== undefined;
    // Only a finding that will be kept needs its run.
    const best = setAside ? { ...shown, round: undefined } : shown;
    const known = this.findings.get(cause);
    const finding = known ?? {
      cause,
      statedBy,
      setAside,
      seconds: this.seconds(),
      seen: 0,
      best,
      triedForms: new Set(),
      roundsLeft: SHRINKING_ROUNDS,
    };
    if (!known) this.request.say(`${setAside ? "Set aside" : "Found"}: ${cause}`);
    this.findings.set(cause, finding);
    finding.seen += Number(isNew);
    if (
      finding.again === undefined &&
      this.explorer.sizeOf(best.sequence) < this.explorer.sizeOf(finding.best.sequence)
    )
      finding.best = best;
  }

  /** The smallest come first. They are also the quickest to play. */
  private formsOf(finding: Found<Sequence>): Sequence[] {
    const { smaller, sizeOf } = this.explorer;
    const untried = smaller(finding.best.sequence, finding.best.failure.found).filter(
      (form) => !finding.triedForms.has(JSON.stringify(form)),
    );
    const forms = finding.roundsLeft-- > 0 ? untried.sort((a, b) => sizeOf(a) - sizeOf(b)).slice(0, FORMS_A_ROUND) : [];
    for (const form of forms) finding.triedForms.add(JSON.stringify(form));
    return forms;
  }

  private async repeat(finding: Found<Sequence>): Promise<void> {
    const { sequence } = finding.best;
    this.request.say(`Playing ${finding.cause} ${REPEATS} times more, to tell a sure fault from a race`);
    const round = await playRound(this.explorer.bundleOf(Array(REPEATS).fill(sequence)), this.request);
    const same = round.failures.flatMap(
      (failures) => failures?.find((each) => this.explorer.classify(each).cause === finding.cause) ?? [],
    );
    if (same[0]) finding.best = { sequence, failure: same[0], round };
    finding.again = same.length;
    await this.request.keep(finding);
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
    if (state.sequences === 0) throw new Blocked("not-observed", "The time was up before any sequence was played.");
  } catch (error) {
    obstacle = causeOf(error);
  }
  for (const finding of state.open()) await request.keep(finding);
  const { sequences, unjudged, tried } = state;
  return { sequences, unjudged, tried, findings: [...state.findings.values()], obstacle };
}
