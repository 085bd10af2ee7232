/** All failures of one cause, and the smallest sequence that shows it. */
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import type { Round } from "./round.ts";

export interface Shrinker<Sequence> {
  /** `found` is what its failure says, and `fails` whether a form has shown the same cause. */
  smaller(sequence: Sequence, found: string, fails: (form: Sequence) => boolean): Sequence[];
  sizeOf(sequence: Sequence): number;
}

export interface Shown<Sequence> {
  readonly sequence: Sequence;
  readonly failure: RuleVerdict;
  readonly round: Round | undefined;
}

export interface About {
  readonly cause: string;
  readonly statedBy: string | undefined;
  readonly setAside: boolean;
  /** When it was first seen. */
  readonly seconds: number;
}

export const REPEATS = 5;

export class Found<Sequence> {
  /** In how many new sequences. */
  seen = 0;
  /** How often the smallest was judged again. Absent until then. */
  repeats: { readonly played: number; readonly failed: number } | undefined;

  /** The one whose forms are being tried. */
  private parent: Pick<Shown<Sequence>, "sequence" | "failure">;
  private readonly failing = new Set<string>();

  constructor(
    readonly about: About,
    public best: Shown<Sequence>,
    private readonly shrinker: Shrinker<Sequence>,
  ) {
    this.parent = best;
  }

  /** Whether it has yet to be shrunk, repeated and kept. */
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

  /** Those that are still worth playing. With none, it is as small as it gets. */
  forms(played: ReadonlySet<string>): Sequence[] {
    const { sequence, failure } = this.parent;
    const forms = this.shrinker
      .smaller(sequence, failure.found ?? "", (form) => this.failing.has(JSON.stringify(form)))
      .filter((form) => this.isSmaller(form) && !played.has(JSON.stringify(form)));
    if (forms.length > 0 || this.parent === this.best) return forms;
    this.parent = this.best;
    return this.forms(played);
  }

  private isSmaller(sequence: Sequence): boolean {
    return this.shrinker.sizeOf(sequence) < this.shrinker.sizeOf(this.best.sequence);
  }
}
