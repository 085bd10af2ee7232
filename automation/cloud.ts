/** A client of OpenHands Cloud's automation service. */
import * as z from "zod";
import { Blocked, messageOf, orBlock } from "../evidence-schema/blocked.ts";
import { call, gist } from "../platform/http.ts";

export const Automation = z.looseObject({
  id: z.uuid(),
  name: z.string(),
  enabled: z.boolean(),
  disabled_reason: z.string().nullish(),
  tarball_path: z.string(),
});
export type Automation = z.infer<typeof Automation>;

export const CloudRun = z.object({
  id: z.string(),
  status: z.string(),
  created_at: z.string(),
  current_phase: z.string().nullish(),
  error_detail: z.string().nullish(),
});
export type CloudRun = z.infer<typeof CloudRun>;

const Upload = z.object({
  status: z.string(),
  tarball_path: z.string().nullish(),
  error_message: z.string().nullish(),
});
const AutomationPage = z.object({ automations: z.array(Automation) });
const RunPage = z.object({ runs: z.array(CloudRun) });

const PAGE_SIZE = 100;

export class Cloud {
  constructor(
    readonly origin: string,
    private readonly key: string,
  ) {}

  async get(id: string): Promise<Automation | undefined> {
    const body = await this.send("GET", `/${id}`);
    return body ? this.parse(Automation, body) : undefined;
  }

  async named(name: string): Promise<Automation[]> {
    const all: Automation[] = [];
    for (;;) {
      const { automations } = await this.json(AutomationPage, "GET", `?limit=${PAGE_SIZE}&offset=${all.length}`);
      all.push(...automations);
      if (automations.length !== PAGE_SIZE) return all.filter((automation) => automation.name === name);
    }
  }

  create(definition: object): Promise<Automation> {
    return this.json(Automation, "POST", "", definition);
  }

  change(id: string, fields: object): Promise<Automation> {
    return this.json(Automation, "PATCH", `/${id}`, fields);
  }

  /** Gives the upload's `tarball_path`. A refused upload can still be answered with 201. */
  async upload(name: string, tarball: Buffer): Promise<string> {
    const upload = await this.json(Upload, "POST", `/uploads?name=${encodeURIComponent(name)}`, tarball);
    if (upload.status === "COMPLETED" && upload.tarball_path) return upload.tarball_path;
    throw new Blocked("automation-failed", `The upload is ${upload.status}: ${upload.error_message}`);
  }

  /** Undefined if the upload is gone, or if the automation names a tarball outside the service. */
  async tarball({ id, tarball_path }: Automation): Promise<Buffer | undefined> {
    if (!tarball_path.startsWith("oh-internal:")) return undefined;
    return this.send("GET", `/${id}/tarball`);
  }

  dispatch(id: string): Promise<CloudRun> {
    return this.json(CloudRun, "POST", `/${id}/dispatch`, {});
  }

  /** The latest first. */
  async runs(id: string): Promise<CloudRun[]> {
    return (await this.json(RunPage, "GET", `/${id}/runs?limit=20`)).runs;
  }

  private parse<T>(schema: z.ZodType<T>, body: Buffer): T {
    return orBlock("automation-failed", `${this.origin} does not answer as the automation service does`, () =>
      schema.parse(JSON.parse(String(body))),
    );
  }

  private async json<T>(schema: z.ZodType<T>, method: string, path: string, body?: object): Promise<T> {
    const answer = await this.send(method, path, body);
    if (!answer) throw new Blocked("automation-failed", `${method} ${this.origin}/api/automation/v1${path} got 404.`);
    return this.parse(schema, answer);
  }

  /** Undefined for 404. */
  private async send(method: string, path: string, body?: object): Promise<Buffer | undefined> {
    const url = `${this.origin}/api/automation/v1${path}`;
    const headers = { authorization: `Bearer ${this.key}` };
    const reply = await call(url, { method, headers, body }).catch((error: unknown) => {
      throw new Blocked("automation-failed", `${method} ${url} got no answer: ${messageOf(error)}`);
    });
    if (reply.status < 300) return reply.body;
    if (reply.status === 404) return undefined;
    throw new Blocked("automation-failed", `${method} ${url} got ${gist(reply)}`);
  }
}
