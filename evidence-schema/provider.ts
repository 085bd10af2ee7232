/** The provider's scripts, its witness, and what it and the controller say to each other. */
import * as z from "zod";
import { Content } from "./content.ts";
import { Digest } from "./digest.ts";
import { ScenarioId } from "./manifest.ts";
import { Peer } from "./peers.ts";

/** OpenAI's chat completions and Responses API, and Anthropic's Messages API. */
export const ModelApi = z.enum(["chat-completions", "responses", "messages"]);
export type ModelApi = z.infer<typeof ModelApi>;

/** What a request must be like. The verifier is not trusted, so it gets short plain texts and no patterns. */
export const RequestMatch = z.strictObject({
  /** The model's whole name. */
  model: z.string().min(1).max(200).optional(),
  /** A text that stands in the model's name, the system text or a message. */
  contains: z.string().min(1).max(200).optional(),
  /** Whether the request offers the model any tool. */
  hasTools: z.boolean().optional(),
});
export type RequestMatch = z.infer<typeof RequestMatch>;

const TokenCount = z.int().nonnegative().max(1e9);
export const TokenUsage = z.strictObject({ input: TokenCount, output: TokenCount });
export type TokenUsage = z.infer<typeof TokenUsage>;

const anyReply = {
  /** A held reply is sent, or a held stream is ended, only when the scenario releases it. */
  held: z.boolean().optional(),
  /** Only a call that matches can take the reply. */
  when: RequestMatch.optional(),
};

const anyAnswer = { ...anyReply, reasoning: z.string().optional(), usage: TokenUsage.optional() };

/** `arguments` is sent as it stands, so that a script can send text that is not JSON. */
const toolCall = { name: z.string(), arguments: z.string() };

export const ModelReply = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("text"), text: z.string(), ...anyAnswer }),
  /** `more` are further calls in the same answer, and `text` comes before the calls. */
  z.strictObject({
    kind: z.literal("tool"),
    ...toolCall,
    more: z.array(z.strictObject(toolCall)).optional(),
    text: z.string().optional(),
    ...anyAnswer,
  }),
  z.strictObject({
    kind: z.literal("error"),
    status: z.int().min(400).max(599),
    message: z.string(),
    /** OpenAI's `error.code`, such as `context_length_exceeded`. */
    code: z.string().max(200).optional(),
    /** The header `Retry-After`, in seconds. */
    retryAfter: z.int().nonnegative().max(3600).optional(),
    ...anyReply,
  }),
  /** Text in these pieces, and then a proper end, an error event, or a dropped connection. */
  z.strictObject({
    kind: z.literal("stream"),
    pieces: z.array(z.string()),
    end: z.enum(["stop", "error", "drop"]),
    ...anyAnswer,
  }),
  /** A 200 with this body, whatever it is. With null, the connection is dropped instead. */
  z.strictObject({ kind: z.literal("raw"), body: z.string().nullable(), ...anyReply }),
]);
export type ModelReply = z.infer<typeof ModelReply>;

/** Each `when` can cost the provider a search of every request for its script. */
const MAX_MATCHES = 100;

/** The fields of a script, beside its cue. */
export const scriptFields = {
  replies: z
    .array(ModelReply)
    .refine(
      (replies) => replies.filter(({ when }) => when !== undefined).length <= MAX_MATCHES,
      `more than ${MAX_MATCHES} replies have "when"`,
    ),
  /** The default: what every call gets for which `replies` has nothing. */
  otherwise: ModelReply.refine(
    ({ held, when }) => held !== true && when === undefined,
    'a default reply can have neither "held" nor "when"',
  ).optional(),
};

/** Why a call got an error of the provider's own, and no reply from a script. */
export const Unanswered = z.enum(["wrong-key", "malformed", "no-script", "no-reply"]);
export type Unanswered = z.infer<typeof Unanswered>;

/** A call belongs to the script whose cue stands last in it, and takes that script's next reply that fits. */
export const Cue = z.string().min(8).max(200);

/** One line of the witness. */
export const ModelCall = z.object({
  call: z.int().nonnegative(),
  /** Null when the call carries the key, but no script's cue. */
  scenario: ScenarioId.nullable(),
  cue: Cue.nullable(),
  /** Whether it carried this run's provider key. */
  authorized: z.boolean(),
  /** Absent for chat completions, and for a route that the provider does not serve. */
  api: ModelApi.optional(),
  request: Content,
  /** Which of the script's replies it got. Null when it got the script's default, or an error of the provider's own. */
  reply: z.int().nonnegative().nullable(),
  /** Set when it got the script's default. */
  byDefault: z.literal(true).optional(),
  /** Absent from a witness of version 0.1.0. */
  unanswered: Unanswered.optional(),
  /** Its method and path, if the provider has no such route. */
  refused: z.string().optional(),
});
export type ModelCall = z.infer<typeof ModelCall>;

/** Pages that the provider's process serves at `/sites/CUE/PATH`: a git origin, say, or a store of secrets. */
export const Site = z.strictObject({
  /** If given, a request needs it as its bearer token, or gets 401. */
  token: z.string().optional(),
  pages: z.record(z.string(), z.base64()),
});
export type Site = z.infer<typeof Site>;

/** One line of the sites' witness: a request to a site or to a peer. */
export const Visit = z.object({
  visit: z.int().nonnegative(),
  scenario: ScenarioId,
  cue: Cue,
  path: z.string(),
  /** Whether the site's token stood anywhere in the request. */
  token: z.boolean(),
  /** The status of its answer, which may have been held back. 0 if its connection was to be dropped. */
  status: z.int(),
  /** These four are absent from a witness of version 0.1.0. `headers` is a JSON object, with each name in lower case. */
  method: z.string().optional(),
  query: Content.optional(),
  headers: Content.optional(),
  body: Content.optional(),
});
export type Visit = z.infer<typeof Visit>;

export const ProviderCommand = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("open"),
    run: z.string(),
    approval: Digest,
    modelKey: z.string(),
    /** What to cut out of the witness, for each lane. */
    values: z.array(z.record(z.string(), z.string())),
    limits: z.object({ message: z.int(), witness: z.int() }),
  }),
  z.object({ kind: z.literal("script"), scenario: ScenarioId, cue: Cue, ...scriptFields }),
  z.object({ kind: z.literal("release"), cue: Cue }),
  z.object({ kind: z.literal("site"), scenario: ScenarioId, cue: Cue, site: Site }),
  z.object({ kind: z.literal("peer"), scenario: ScenarioId, cue: Cue, peer: Peer }),
  /** The scenario is over. Its held calls get an error, so that its runs take no room from others. */
  z.object({ kind: z.literal("end"), scenario: ScenarioId }),
  z.object({ kind: z.literal("close") }),
]);
export type ProviderCommand = z.infer<typeof ProviderCommand>;

/** Each command gets one `done`, in order. The other notices come as things happen. */
export const ProviderNotice = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("done") }),
  z.object({ kind: z.literal("call"), line: z.string() }),
  z.object({ kind: z.literal("flood"), detail: z.string() }),
  z.object({ kind: z.literal("visit"), line: z.string() }),
  /** The caller hung up on a held call. */
  z.object({ kind: z.literal("left"), scenario: ScenarioId, cue: Cue }),
  /** `sites` is absent if no scenario had one. */
  z.object({ kind: z.literal("witness"), envelope: z.string(), sites: z.string().optional() }),
]);
export type ProviderNotice = z.infer<typeof ProviderNotice>;

export const ProviderAddress = z.object({ modelUrl: z.url(), controlUrl: z.url(), controlKey: z.string() });
export type ProviderAddress = z.infer<typeof ProviderAddress>;
