/** The parts of a running service, which its routes and its scheduler share. */
import { join } from "node:path";
import { Configuration } from "../evidence-schema/configuration.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import type { Status } from "./api/formats.ts";
import type { Gate } from "./gate.ts";
import { Jobs, withoutSecrets } from "./jobs.ts";
import type { Settings } from "./settings.ts";
import { Workers } from "./workers.ts";

export class Service {
  readonly jobs: Jobs;
  readonly workers: Workers;
  /** The publisher's last heartbeat. */
  publisher: Status["publisher"] = null;
  /** The followed commit that was last prebuilt. */
  prebuilt: Status["ahead"] = null;

  constructor(
    readonly settings: Settings,
    /** Undefined unless the service gates pull requests. */
    readonly gate: Gate | undefined,
  ) {
    this.jobs = new Jobs(join(settings.records.address, "service", "queue.json"));
    this.workers = new Workers(settings.say);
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
      gateway: this.gatewayUrl,
      publisher: this.publisher,
      gate: this.gate?.status(),
    };
  }
}
