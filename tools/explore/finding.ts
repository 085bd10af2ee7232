/** All failures of one cause, and the smallest sequence that shows it. */
import type { Failure, Shrinker } from "./explorer.ts";
import type { Round } from "./round.ts";

/** A sequence, its failure, and the round in which it failed. */
export interface Shown<Sequence> {
  readonly sequence: Sequence;
  readonly failure: Failure;
  readonly round: Round | undefined;
}

export interface About {
  readonly cause: string;
  readonly statedBy: string | undefined;
  readonly setAside: boolean;
  /** When the cause was first seen, in seconds since the search began. */
  readonly seconds: number;
}

export const REPEATS = 5;

export class Found<Sequence> {
  /** How many new sequences have shown the cause. */
  seen = 0;
  /** How often the smallest sequence was played again, and how often it failed again. Absent until then. */
  repeats: { readonly played: number; readonly failed: number } | undefined;

  /** The sequence whose smaller forms are being tried. */
  private parent: Pick<Shown<Sequence>, "sequence" | "failure">;
  /** The sequences that have shown the cause, as JSON. */
  private readonly failing = new Set<string>();

  constructor(
    readonly about: About,
    public best: Shown<Sequence>,
    private readonly shrinker: Shrinker<Sequence>,
  ) {
    this.parent = best;
  }

  /** Whether the finding has yet to be shrunk, repeated and kept. */
  isOpen(): boolean {
    return !this.about.setAside && !this.repeats;
  }

  /** Undefined while the repeats do not tell. */
  kind(): "sure" | "race" | "unreproduced" | undefined {
    const { played = 0, failed = 0 } = this.repeats ?? {};
    if (failed === played) return played === REPEATS ? "sure" : undefined;
    return failed > 0 ? "race" : "unreproduced";
  }

  note(shown: Shown<Sequence>): void {
    if (this.isOpen()) this.failing.add(JSON.stringify(shown.sequence));
    if (!this.repeats && this.isSmaller(shown.sequence)) this.best = shown;
  }

  /** The smaller forms that are still worth playing. If there are none, the finding is as small as it gets. */
  forms(played: ReadonlySet<string>): Sequence[] {
    const { sequence, failure } = this.parent;
    const forms = this.shrinker
      .smaller(sequence, failure.lastStep, (form) => this.failing.has(JSON.stringify(form)))
      .filter((form) => this.isSmaller(form) && !played.has(JSON.stringify(form)));
    if (forms.length > 0 || this.parent === this.best) return forms;
    this.parent = this.best;
    return this.forms(played);
  }

  private isSmaller(sequence: Sequence): boolean {
    return this.shrinker.sizeOf(sequence) < this.shrinker.sizeOf(this.best.sequence);
  }
}
