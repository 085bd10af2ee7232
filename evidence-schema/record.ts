/** The record: one JSON object a line, in the order in which the gateway saw things happen. */
import * as z from "zod";
import { Content } from "./content.ts";
import { Digest } from "./digest.ts";
import { ScenarioId } from "./manifest.ts";
import { Peer } from "./peers.ts";
import { Cue, Site, scriptFields } from "./provider.ts";
import { RequestPath, step, TRAFFIC_ACTIONS } from "./traffic.ts";

/** A file in the candidate's storage. Its path begins with `{{storage}}` or `{{data}}`, and has no part `.` or `..`. */
const StoragePath = z.string().regex(/^\{\{(storage|data)\}\}(\/\.?[\w*-][\w*.-]*)+$/);

export const FileEdit = z.discriminatedUnion("kind", [
  /** Writes over a file that is there. Its name may have one `*`, and must match exactly one file. */
  z.strictObject({ kind: z.literal("damage"), path: StoragePath.regex(/^[^*]*\*?[^*]*$/), text: z.string() }),
  /** Makes new files: `count` of them, with `{{n}}` in the path and the text counting up from `from`, in five digits. */
  z
    .strictObject({
      kind: z.literal("plant"),
      path: z.string(),
      text: z.string(),
      from: z.int().nonnegative().optional(),
      count: z.int().nonnegative().optional(),
    })
    .refine(({ path }) => StoragePath.safeParse(path.replaceAll("{{n}}", "0")).success, "not a path in the storage"),
]);
export type FileEdit = z.infer<typeof FileEdit>;

/** The verifier is not trusted with the controller's disk. Even an empty file takes a block. */
const FileEdits = z.array(FileEdit).refine((edits) => {
  const sizes = edits.map((edit) => (edit.kind === "plant" ? (edit.count ?? 1) : 1) * (edit.text.length + 4096));
  return sizes.reduce((sum, size) => sum + size, 0) <= 2 ** 27;
}, "more than 128 MiB of files");

/**
 * The controller kills the server as soon as it has the replies to the last writes. A kill that comes later than this
 * proves no pass. Keep it below `LATE_MS` in the reference server, or the wrong cases that save late could pass.
 */
export const MAX_KILL_GAP_MS = 250;

/** What the verifier asks of the gateway. */
const ACTIONS = [
  ...TRAFFIC_ACTIONS,
  z.strictObject({ kind: z.literal("script"), ...step, cue: Cue, ...scriptFields }),
  z.strictObject({ kind: z.literal("release"), ...step, cue: Cue }),
  z.strictObject({ kind: z.literal("site"), ...step, cue: Cue, site: Site }),
  z.strictObject({ kind: z.literal("peer"), ...step, cue: Cue, peer: Peer }),
  /** The controller's own request to a site, with this token. */
  z.strictObject({
    kind: z.literal("knock"),
    ...step,
    cue: Cue,
    path: RequestPath,
    token: z.string().regex(/^[\w-]+$/),
  }),
  z.strictObject({ kind: z.literal("read"), ...step, path: StoragePath }),
  /** Runs this program with the scenario's released client. */
  z.strictObject({ kind: z.literal("client"), ...step, program: z.string() }),
  z.strictObject({ kind: z.literal("disk"), ...step, full: z.boolean() }),
  z.strictObject({ kind: z.literal("restart"), ...step, whileDown: FileEdits.optional() }),
  /** Starts a second server on the first server's storage. This and `kill` are only for a scenario that is alone. */
  z.strictObject({ kind: z.literal("start-second"), ...step }),
  z.strictObject({ kind: z.literal("kill"), ...step, which: z.enum(["first", "second"]) }),
  /** The label `disturbed` says that a neighbour may be the cause, and asks for an isolated retry. */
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

/** Absent in a run that has only one. */
const lane = z.int().positive().optional();

/** What the gateway saw for itself. */
const OBSERVATIONS = [
  /** `retake` marks an isolated retry. */
  z.object({ kind: z.literal("begin"), scenario: ScenarioId, retake: z.literal(true).optional(), lane }),
  /** The answer to a request, or to an `open` or a `stream` that the server turned down. */
  z.object({ kind: z.literal("reply"), ...step, status: z.int(), headers: Content, body: Content }),
  /** The head of the server's answer to an `open` or a `stream`. Evidence of version 0.1.0 has neither field. */
  z.object({ kind: z.literal("opened"), ...step, status: z.int().optional(), headers: Content.optional() }),
  /** A socket's message, or a line of NDJSON. With `sse`, `data` is all the lines of one Server-Sent Event. */
  z.object({
    kind: z.literal("frame"),
    ...step,
    data: Content,
    binary: z.literal(true).optional(),
    sse: z.literal(true).optional(),
  }),
  /** A stream ends with the code 1000, or with 1006 if its connection is lost. Its `reason` is its unfinished frame. */
  z.object({ kind: z.literal("closed"), ...step, code: z.int(), reason: Content }),
  /** The connection failed, or the server broke the protocol or a limit. */
  z.object({ kind: z.literal("broken"), ...step, detail: z.string() }),
  /** The outcome of a control. */
  z.object({
    kind: z.literal("done"),
    ...step,
    outcome: z.enum(["ok", "failed", "unavailable"]),
    detail: z.string(),
    /** What `read` or `knock` found, or a client printed. Absent if there is no such file. */
    found: Content.optional(),
    /** Of a restart: the controller's longest pause while it waited for the replies to the last writes. */
    stallMs: z.number().optional(),
  }),
  /** What passed between a released client and the server. `what` is such as `→ GET /path`, `← 200` or `← frame`. */
  z.object({ kind: z.literal("tapped"), scenario: ScenarioId, what: z.string(), data: Content }),
  z.object({ kind: z.literal("model-left"), scenario: ScenarioId, cue: Cue }),
  /** `visit` is the number of a line of the sites' witness. The other fields repeat that line, for a `drive` to wait on. */
  z.object({
    kind: z.literal("visit"),
    scenario: ScenarioId,
    visit: z.int(),
    cue: Cue.optional(),
    method: z.string().optional(),
    path: z.string().optional(),
    body: Content.optional(),
  }),
  z.object({
    kind: z.literal("model-call"),
    scenario: ScenarioId.nullable(),
    call: z.int(),
    cue: Cue.nullable(),
    /** Set when the call got its script's default. */
    byDefault: z.literal(true).optional(),
  }),
  /** A request to a route that the provider does not serve. It is a line of the witness too. */
  z.object({
    kind: z.literal("model-refused"),
    scenario: ScenarioId.nullable(),
    call: z.int(),
    cue: Cue.nullable(),
    route: z.string(),
  }),
  /** The candidate sent more than the limits allow, to this scenario or (null) to the provider. */
  z.object({ kind: z.literal("flood"), scenario: ScenarioId.nullable(), detail: z.string() }),
  /** `killed` is the controller's doing, `exited` the server's. */
  z.object({
    kind: z.literal("server"),
    event: z.enum(["started", "ready", "killed", "exited"]),
    detail: z.string(),
    lane,
    /** Set if the entry is about a scenario's second server. */
    second: z.literal(true).optional(),
    /** With `killed`: when, by the record's clock, every process had been stopped. They are gone only by `ms`. */
    stoppedMs: z.number().optional(),
  }),
  /** Written every second, so it is also the clock by which waits time out. */
  z.object({
    kind: z.literal("probe"),
    healthy: z.boolean(),
    detail: z.string(),
    /** For each lane: how long, since the last probe, its server or a client of it was ready to run but had no core. */
    starvedMs: z.array(z.number()).optional(),
  }),
] as const;

const Fact = z.discriminatedUnion("kind", [Claim, ...ACTIONS, ...OBSERVATIONS]);
export type Fact = z.infer<typeof Fact>;

/** `ms` is the controller's monotonic time. `incarnation` says which of the run's starts made the server. */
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
