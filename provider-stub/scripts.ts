import type { ModelReply, RequestMatch } from "../evidence-schema/provider.ts";
import type { Question } from "./apis/wire-format.ts";
import { Holds } from "./holds.ts";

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
  readonly holds = new Holds();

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

  end(): void {
    this.unused.clear();
    this.otherwise = undefined;
    this.holds.giveUp();
  }
}

/** The script whose cue stands last in the text. So scenarios that run side by side cannot take each other's replies. */
export function scriptFor(scripts: Iterable<Script>, text: string): Script | undefined {
  const found = [...scripts]
    .map((script) => ({ script, at: text.lastIndexOf(script.cue) }))
    .filter(({ at }) => at >= 0);
  return found.sort((a, b) => b.at - a.at)[0]?.script;
}
