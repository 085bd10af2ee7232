/** The record: one JSON object a line, in the order in which the gateway saw things happen. */
import { z } from "zod";
import { Content } from "./content.ts";
import { Digest } from "./digest.ts";
import { ScenarioId } from "./manifest.ts";
import { Cue, ModelReply } from "./provider.ts";

/** `label` names the connection or the purpose. `step` counts the scenario's actions, and an answer repeats it. */
const step = { scenario: ScenarioId, label: z.string().min(1).max(200), step: z.int().nonnegative() };

/** A path can name no other host, and a header can start no other line. */
const target = {
  path: z.string().regex(/^\/[!"$-~]*$/),
  headers: z.record(z.string().regex(/^[A-Za-z0-9-]+$/), z.string().regex(/^[ -~]*$/)),
};

/** What the verifier asks of the gateway. */
const ACTIONS = [
  z.strictObject({
    kind: z.literal("request"),
    ...step,
    method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE"]),
    ...target,
    body: z.string().optional(),
  }),
  z.strictObject({ kind: z.literal("open"), ...step, ...target }),
  z.strictObject({ kind: z.literal("send"), ...step, text: z.string() }),
  z.strictObject({ kind: z.literal("close"), ...step }),
  z.strictObject({ kind: z.literal("script"), ...step, cue: Cue, replies: z.array(ModelReply) }),
  z.strictObject({ kind: z.literal("release"), ...step, cue: Cue }),
  z.strictObject({ kind: z.literal("restart"), ...step }),
  z.strictObject({ kind: z.literal("end"), ...step }),
] as const;

export const Action = z.discriminatedUnion("kind", ACTIONS);
export type Action = z.infer<typeof Action>;

/** The verifier's first message. It is only a claim: it can block a run, but never help it pass. */
export const Claim = z.strictObject({
  kind: z.literal("claim"),
  binding: Digest,
  bundle: Digest,
  configuration: Digest,
});
export type Claim = z.infer<typeof Claim>;

/** What the gateway saw for itself. */
const OBSERVATIONS = [
  z.object({ kind: z.literal("begin"), scenario: ScenarioId }),
  /** The answer to a request, or to an `open` that the server turned down. */
  z.object({ kind: z.literal("reply"), ...step, status: z.int(), headers: Content, body: Content }),
  z.object({ kind: z.literal("opened"), ...step }),
  z.object({ kind: z.literal("frame"), ...step, data: Content, binary: z.literal(true).optional() }),
  z.object({ kind: z.literal("closed"), ...step, code: z.int(), reason: Content }),
  /** The connection failed, or the server broke the protocol or a limit. */
  z.object({ kind: z.literal("broken"), ...step, detail: z.string() }),
  /** The outcome of a control. */
  z.object({ kind: z.literal("done"), ...step, outcome: z.enum(["ok", "failed", "unavailable"]), detail: z.string() }),
  z.object({ kind: z.literal("model-call"), scenario: ScenarioId.nullable(), call: z.int(), cue: Cue.nullable() }),
  /** The candidate sent more than the limits allow, to this scenario or (null) to the provider. */
  z.object({ kind: z.literal("flood"), scenario: ScenarioId.nullable(), detail: z.string() }),
  /** `killed` is the controller's doing, `exited` the server's. */
  z.object({ kind: z.literal("server"), event: z.enum(["started", "ready", "killed", "exited"]), detail: z.string() }),
  /** Written every second, so it is also the clock by which waits time out. */
  z.object({ kind: z.literal("probe"), healthy: z.boolean(), detail: z.string() }),
] as const;

const Fact = z.discriminatedUnion("kind", [Claim, ...ACTIONS, ...OBSERVATIONS]);
export type Fact = z.infer<typeof Fact>;

/** `ms` is the controller's monotonic time. `incarnation` counts the server's starts. */
const stamp = { seq: z.int().nonnegative(), ms: z.number().nonnegative(), incarnation: z.int().nonnegative() };
export type Entry = Fact & { seq: number; ms: number; incarnation: number };

const [first, ...rest] = Fact.options.map((fact: z.ZodObject) => fact.extend(stamp));
export const Entry = z.discriminatedUnion("kind", [first as z.ZodObject, ...rest]) as unknown as z.ZodType<Entry>;

const ACTION_KINDS: ReadonlySet<string> = new Set(ACTIONS.map((action) => action.shape.kind.value));

export function isAction(entry: Entry): entry is Entry & Action {
  return ACTION_KINDS.has(entry.kind);
}

/** The scenario to which an entry belongs, or null if it concerns them all. */
export function scenarioOf(fact: Fact): string | null {
  return "scenario" in fact ? fact.scenario : null;
}
