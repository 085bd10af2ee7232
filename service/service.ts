/** The parts of a running service, which its routes and its scheduler share. */
import { join } from "node:path";
import type { Cause } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { overviewOf } from "../tools/status/overview.ts";
import type { Status } from "./api/formats.ts";
import type { Overview } from "./api/overview.ts";
import type { Gate } from "./gate.ts";
import { Jobs, withoutSecrets } from "./jobs.ts";
import { PublisherWatch } from "./publisher-watch.ts";
import type { Settings } from "./settings.ts";
import { Workers } from "./workers.ts";

/** The name of the loop that starts the jobs. The service is healthy while that loop works. */
export const QUEUE_LOOP = "The queue";

export class Service {
  readonly jobs: Jobs;
  readonly workers: Workers;
  readonly publisher: PublisherWatch;
  /** By the name of each of the scheduler's loops whose last step failed: why it did. */
  readonly heldUp = new Map<string, Cause>();
  /** The followed commit that was last prebuilt. */
  prebuilt: Status["ahead"] = null;

  constructor(
    readonly settings: Settings,
    /** Undefined unless the service gates pull requests. */
    readonly gate: Gate | undefined,
  ) {
    this.jobs = new Jobs(join(settings.records.address, "service", "queue.json"), settings.say);
    this.workers = new Workers(settings);
    this.publisher = new PublisherWatch(settings);
  }

  get deadlines(): Configuration["deadlines"] {
    return Configuration.parse(this.settings.approval.current.predicate.settings).deadlines;
  }

  /** The approvals under which a job may run. */
  get approvalsInUse(): Signed<Approval>[] {
    return this.gate?.successors.inUse ?? [this.settings.approval.current];
  }

  /** Where a verifier on another machine connects. */
  get gatewayUrl(): string {
    return `${this.settings.publicUrl}/gateway`;
  }

  async status(): Promise<Status> {
    const state = await this.settings.records.state();
    return {
      format: "assay.status/1",
      ...state,
      jobs: this.jobs.all.map(withoutSecrets),
      follows: this.settings.follow,
      ahead: this.prebuilt,
      here: this.settings.here,
      schedule: this.settings.calendar.schedule,
      gateway: this.gatewayUrl,
      publisher: this.publisher.last,
      gate: this.gate?.status(),
    };
  }

  async overview(): Promise<Overview> {
    const { records, approval, calendar, workers, retention = null } = this.settings;
    const controller = await this.status();
    const { trouble, last: publisher } = this.publisher;
    return overviewOf({
      ...((await this.gate?.view(controller.jobs)) ?? { gated: [], activity: { runs: [], jobs: [] } }),
      log: await records.log.read(),
      controller,
      approval: approval.current,
      calendar,
      retention,
      service: { workers, publisher },
      troubles: [...this.heldUp.values(), ...(trouble ? [trouble] : [])],
    });
  }
}
