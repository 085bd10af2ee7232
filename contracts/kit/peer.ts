/** A peer that the provider plays for a scenario. */
import type { Entry } from "../../evidence-schema/record.ts";
import type { Picker, Timeline } from "./timeline.ts";

/** A request that the server has sent to a peer. `path` is what follows the peer's address. */
export interface PeerRequest {
  readonly method: string;
  readonly path: string;
  readonly body: string;
}

/** `count` is the request's place among those that the peer has got, from 1. */
type Matcher = (request: PeerRequest, count: number) => boolean;

export class RunningPeer {
  /** The address to give to the server. It holds a placeholder. */
  readonly url: string;

  constructor(
    private readonly timeline: Timeline,
    private readonly label: string,
    private readonly cue: string,
    private readonly from: number,
    /** Lets the peer send the next answer that it holds back. */
    readonly release: () => Promise<void>,
  ) {
    this.url = `{{provider-url}}/sites/${cue}`;
  }

  /** The peer's requests up to the first match. No match in time stops the scenario. */
  until(what: string, matches: Matcher = () => true): Promise<PeerRequest[]> {
    return this.timeline.expect(`${what} at the peer "${this.label}"`, this.from, this.upTo(matches));
  }

  /** As `until`, but the scenario goes on if no request matches in time. A rule can then judge the absence. */
  async allow(matches: Matcher = () => true, ms = this.timeline.host.waitMs / 2): Promise<PeerRequest[] | undefined> {
    return (await this.timeline.within(ms, this.from, this.upTo(matches))) ?? undefined;
  }

  private upTo(matches: Matcher): Picker<PeerRequest[]> {
    const requests: PeerRequest[] = [];
    return (entry: Entry) => {
      if (entry.kind !== "visit" || entry.cue !== this.cue) return undefined;
      const request = { method: entry.method ?? "", path: entry.path ?? "", body: entry.body?.text ?? "" };
      requests.push(request);
      return matches(request, requests.length) ? requests : undefined;
    };
  }
}
