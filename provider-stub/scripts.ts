import type { ModelReply } from "../evidence-schema/provider.ts";

/** The replies for one cue, given out in turn. */
export class Script {
  private given = 0;
  /** A release that comes before its call is kept for it, so the two may come in either order. */
  private releases = 0;
  private readonly held: ((released: boolean) => void)[] = [];

  constructor(
    readonly scenario: string,
    readonly cue: string,
    private readonly replies: readonly ModelReply[],
  ) {}

  nextReply(): { index: number; reply: ModelReply } | undefined {
    const index = this.given;
    const reply = this.replies[index];
    if (!reply) return undefined;
    this.given += 1;
    return { index, reply };
  }

  /** Waits for a release. False if the call is given up instead: by `signal`, or at the scenario's end. */
  async hold(signal: AbortSignal): Promise<boolean> {
    if (this.releases > 0) {
      this.releases -= 1;
      return true;
    }
    return new Promise((resolve) => {
      this.held.push(resolve);
      signal.addEventListener("abort", () => resolve(false));
    });
  }

  release(): void {
    const waiting = this.held.shift();
    if (waiting) waiting(true);
    else this.releases += 1;
  }

  end(): void {
    this.given = this.replies.length;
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
