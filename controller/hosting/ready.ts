/** The request by which the launch recipe tells that a server is up. */
import { fill, fillAll, type Values } from "../../evidence-schema/content.ts";
import type { Launch } from "../../evidence-schema/launch.ts";
import { type Endpoint, statusOf } from "../http.ts";

const KEY_REFUSALS = [401, 403];

export class ReadyRoute {
  /** As the recipe has it, with its placeholders, so that a message shows no key. */
  readonly path: string;
  readonly status: number;
  private readonly headers: Record<string, string>;

  /** The recipe's format demands `ready` or `readyPath`. */
  constructor({ ready, readyPath = "/" }: Launch) {
    this.path = ready?.path ?? readyPath;
    this.status = ready?.status ?? 200;
    this.headers = ready?.headers ?? {};
  }

  /** Gives the status of the answer. */
  ask(server: Endpoint, values: Values, seconds: number): Promise<number> {
    return statusOf(server, fill(this.path, values), fillAll(this.headers, values), seconds);
  }

  explainWrong(status: number): string {
    const answer = `GET ${this.path} was answered with ${status}, and the launch recipe waits for ${this.status}.`;
    if (!KEY_REFUSALS.includes(status)) return answer;
    return `${answer} If that route needs a key, give the key in the recipe's \`ready.headers\`.`;
  }
}
