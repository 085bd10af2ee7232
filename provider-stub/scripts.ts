import type { ModelReply, RequestMatch } from "../evidence-schema/provider.ts";
import type { Question } from "./apis/wire-format.ts";

export interface ChosenReply {
  /** The reply's place in the script. Null for the script's default. */
  readonly index: number | null;
  readonly reply: ModelReply;
}

function matches(question: Question, { model, contains, hasTools }: RequestMatch = {}): boolean {
  if (model !== undefined && model !== question.model) return false;
  if (hasTools !== undefined && hasTools !== question.hasTools) return false;
  if (contains === undefined) return true;
  // The question's text is JSON, in which quotes and line breaks are escaped.
  const escaped = JSON.stringify(contains).slice(1, -1);
  return question.text.includes(escaped);
}

/** The replies for one cue, given out in turn. */
export class Script {
  /** The replies that no call has taken yet, by their place in the script. */
  private readonly unused: Map<number, ModelReply>;
  /** A release that comes before its call is kept for it, so the two may come in either order. */
  private releases = 0;
  private readonly held: ((released: boolean) => void)[] = [];

  constructor(
    readonly scenario: string,
    readonly cue: string,
    replies: readonly ModelReply[],
    private otherwise: ModelReply | undefined,
  ) {
    this.unused = new Map(replies.entries());
  }

  /** Takes the first unused reply that fits the question, or else gives the default. */
  takeReply(question: Question): ChosenReply | undefined {
    for (const [index, reply] of this.unused) {
      if (!matches(question, reply.when)) continue;
      this.unused.delete(index);
      return { index, reply };
    }
    return this.otherwise ? { index: null, reply: this.otherwise } : undefined;
  }

  /** Waits for a release. False if the call is given up instead: by `signal`, or at the scenario's end. */
  async hold(signal: AbortSignal): Promise<boolean> {
    if (this.releases > 0) {
      this.releases -= 1;
      return true;
    }
    return new Promise((resolve) => {
      this.held.push(resolve);
      // The caller may have hung up already, while a stream's pieces were being sent.
      if (signal.aborted) resolve(false);
      else signal.addEventListener("abort", () => resolve(false));
    });
  }

  release(): void {
    const waiting = this.held.shift();
    if (waiting) waiting(true);
    else this.releases += 1;
  }

  end(): void {
    this.unused.clear();
    this.otherwise = undefined;
    for (const waiting of this.held.splice(0)) waiting(false);
  }
}

/** The script whose cue stands last in the text. So scenarios that run side by side cannot take each other's replies. */
export function scriptFor(scripts: Iterable<Script>, text: string): Script | undefined {
  const found = [...scripts]
    .map((script) => ({ script, at: text.lastIndexOf(script.cue) }))
    .filter(({ at }) => at >= 0);
  return found.sort((a, b) => b.at - a.at)[0]?.script;
}
