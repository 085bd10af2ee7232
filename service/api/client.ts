/** The caller's side of the controller's service. */
import * as z from "zod";
import { Blocked, Cause, messageOf, orBlock } from "../../evidence-schema/blocked.ts";
import { call, gist } from "../../platform/http.ts";
import { LogPage } from "../../platform/log/pages.ts";
import { type Claim, ClaimAnswer, type Heartbeat, Job, type Order, type Records, Status } from "./formats.ts";
import { Overview } from "./overview.ts";

const Refusal = z.object({ error: Cause });

function causeIn(body: Buffer): Cause | undefined {
  try {
    return Refusal.parse(JSON.parse(String(body))).error;
  } catch {
    return undefined;
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (error instanceof Blocked && error.code === "not-found") return undefined;
  throw error;
}

export class ServiceClient implements Records {
  constructor(
    readonly address: string,
    private readonly token: string,
  ) {}

  state(): Promise<Status> {
    return this.json(Status, "GET", "status");
  }

  overview(): Promise<Overview> {
    return this.json(Overview, "GET", "overview");
  }

  logPage(page: number): Promise<LogPage> {
    return this.json(LogPage, "GET", `log/${page}`);
  }

  keptStorage(): Promise<string[]> {
    return this.json(z.array(z.string()), "GET", "storage");
  }

  storage(run: string): Promise<Buffer> {
    return this.send("GET", `runs/${encodeURIComponent(run)}/storage`);
  }

  evidence(run: string): Promise<Buffer | undefined> {
    return this.send("GET", `runs/${encodeURIComponent(run)}/evidence`).catch(ignoreNotFound);
  }

  bundle(digest: string): Promise<Buffer | undefined> {
    return this.send("GET", `bundles/${digest}`).catch(ignoreNotFound);
  }

  async sendHeartbeat(heartbeat: Heartbeat): Promise<void> {
    await this.send("PUT", "publisher", heartbeat);
  }

  /** The verifier makes up the secret. A second call with the same secret only reads the state of the claimed job. */
  claim(secret: string, claim: Claim): Promise<ClaimAnswer> {
    return this.json(ClaimAnswer, "PUT", `claims/${secret}`, claim);
  }

  async deliver(secret: string, archive: Buffer): Promise<void> {
    await this.send("PUT", `claims/${secret}/evidence`, archive);
  }

  queue(order: Order): Promise<Job> {
    return this.json(Job, "POST", "jobs", order);
  }

  async cancel(job: string): Promise<void> {
    await this.send("DELETE", `jobs/${encodeURIComponent(job)}`);
  }

  async removeStorage(run: string): Promise<void> {
    await this.send("DELETE", `runs/${encodeURIComponent(run)}/storage`);
  }

  async activate(approval: string, bundle: Buffer): Promise<void> {
    await this.send("PUT", "approval", { approval, bundle: bundle.toString("base64") });
  }

  async waive(waiver: string): Promise<void> {
    await this.send("POST", "waivers", { waiver });
  }

  async acceptGap(gap: string): Promise<void> {
    await this.send("POST", "gaps", { gap });
  }

  private async json<T>(schema: z.ZodType<T>, method: string, path: string, body?: object): Promise<T> {
    const bytes = await this.send(method, path, body);
    return orBlock("controller-unreachable", `${this.address} does not answer as \`assay serve\` does`, () =>
      schema.parse(JSON.parse(String(bytes))),
    );
  }

  /** An answer that is not the service's own refusal comes from a proxy, behind which the service may be down. */
  private async send(method: string, path: string, body?: object): Promise<Buffer> {
    const unreachable = (reason: string): Blocked =>
      new Blocked("controller-unreachable", `The controller at ${this.address} does not answer: ${reason}`);
    const headers = { authorization: `Bearer ${this.token}` };
    const reply = await call(`${this.address}/v1/${path}`, { method, headers, body }).catch((error: unknown) => {
      throw unreachable(messageOf(error));
    });
    if (reply.status === 200) return reply.body;
    const cause = causeIn(reply.body);
    throw cause ? new Blocked(cause.code, cause.reason) : unreachable(gist(reply));
  }
}
