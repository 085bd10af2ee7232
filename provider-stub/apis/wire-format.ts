/** What the provider must know of a model API. Each API's file implements this, and does no input or output. */
import type { ModelApi } from "../../evidence-schema/provider.ts";
import type { Answer } from "../answer.ts";

/** As much of a request as it takes to choose a reply and to write it. */
export interface Question {
  readonly model: string;
  readonly stream: boolean;
  /** Whether the caller has asked for the token counts at a stream's end. Only chat completions need to be asked. */
  readonly includeUsage?: boolean;
  readonly hasTools: boolean;
  /** Where cues are looked for, as JSON: the model's name, the system text, and the messages in their order. */
  readonly text: string;
}

export interface ApiError {
  readonly status: number;
  readonly message: string;
  readonly code?: string | undefined;
  /** In seconds. */
  readonly retryAfter?: number | undefined;
}

/** The texts of a stream's Server-Sent Events. A stream has its `content`, and then one of the two endings or none. */
export interface StreamEvents {
  readonly content: readonly string[];
  readonly stop: readonly string[];
  readonly error: readonly string[];
}

export interface WireFormat {
  readonly api: ModelApi;
  /** Throws if the body is not a request of this API. */
  parse(body: unknown): Question;
  errorBody(error: ApiError): object;
  wholeBody(question: Question, answer: Answer): object;
  streamEvents(question: Question, answer: Answer): StreamEvents;
}

export interface TypedEvent {
  readonly type: string;
  readonly [field: string]: unknown;
}

/** A Server-Sent Event that is named after its data's type. */
export function namedEvent(data: TypedEvent): string {
  return `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
}

/** How many events a stream sends before it is held or cut short: all up to the last piece of the answer. */
export function lengthOfContent(events: readonly TypedEvent[]): number {
  const lastPiece = events.findLastIndex(({ type }) => type.endsWith("delta"));
  // A stream with no piece still has its opening event.
  return Math.max(lastPiece + 1, 1);
}

export function secondsNow(): number {
  return Math.floor(Date.now() / 1000);
}
