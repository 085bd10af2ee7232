/** Builds each new followed commit while the service is idle, so that the daily run need not wait for a build. */
import { causeOf, messageOf } from "../evidence-schema/blocked.ts";
import { build } from "./execute.ts";
import { resolveFollowed } from "./follow.ts";
import type { Service } from "./service.ts";

/** Only one worker prebuilds at a time. */
const WORKER = "prebuild";

export class Prebuilder {
  private nextPoll = 0;
  private runsSinceBuild = 0;

  constructor(private readonly service: Service) {}

  countRun(): void {
    this.runsSinceBuild += 1;
  }

  startIfDue(): void {
    const { workers } = this.service;
    if (Date.now() >= this.nextPoll && !workers.has(WORKER)) workers.start(WORKER, () => this.buildIfNew());
  }

  private async buildIfNew(): Promise<void> {
    const { location, follow, pollSeconds, say } = this.service.settings;
    try {
      const { commit } = await resolveFollowed(location, follow);
      if (this.needsBuild(commit)) await this.prebuild(commit);
    } catch (error) {
      const failedLastTime = this.service.prebuilt?.commit === null;
      if (!failedLastTime) say(messageOf(error));
      this.service.prebuilt = { commit: null, blockers: [causeOf(error)] };
    } finally {
      this.nextPoll = Date.now() + pollSeconds * 1000;
    }
  }

  private needsBuild(commit: string): boolean {
    const { prebuilt } = this.service;
    if (prebuilt?.commit !== commit) return true;
    // A commit that does not build will not build next time either. Any other cause may go away.
    if (prebuilt.blockers.length > 0) return prebuilt.blockers.some(({ code }) => code !== "build-failed");
    // Other candidates push a build out of the cache, unless the build is asked for again.
    return this.runsSinceBuild >= this.service.settings.builds / 2;
  }

  private async prebuild(commit: string): Promise<void> {
    this.runsSinceBuild = 0;
    const blockers = await build(this.service, WORKER, { candidate: { kind: "commit", ref: commit }, only: [] });
    this.service.prebuilt = { commit, blockers };
    this.service.settings.say(blockers[0] ? `${commit} is not built: ${blockers[0].reason}` : `${commit} is built`);
  }
}
