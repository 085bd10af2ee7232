/** What `assay status`, the service's page and its metrics show. The results are the log's word, and are not judged again. */
import * as z from "zod";
import { Blocker } from "../../evidence-schema/verdict.ts";
import { Schedule } from "./calendar.ts";
import { ControllerState, Job, Status } from "./formats.ts";

const Day = z.object({
  day: z.string(),
  result: z.enum(["pass", "fail", "blocked", "running", "due", "missed"]),
  run: z.string().optional(),
  commit: z.string().optional(),
  /** The required rules that failed, or the codes that blocked the run. */
  why: z.array(z.string()),
});

export const CHANGE_STATES = ["held", "queued", "running", "pass", "fail", "flaky", "blocked"] as const;

const Change = z.object({
  pull: z.int(),
  inMergeQueue: z.boolean(),
  head: z.string(),
  state: z.enum(CHANGE_STATES),
  run: z.string().optional(),
  why: z.array(z.string()),
});

/** `unknown` is a day with no verdict, or one whose log entry does not list proposed rules. */
const RuleDay = z.enum(["fail", "no-failure", "unknown"]);

const RuleHistory = z.object({
  id: z.string(),
  status: z.enum(["required", "proposed"]),
  /** One for each of the overview's days. */
  days: z.array(RuleDay),
});

export const Overview = z.object({
  format: z.literal("assay.overview/1"),
  at: z.iso.datetime(),
  /** What needs someone's attention, and what to do about it. */
  troubles: z.array(Blocker),
  approval: z.object({ version: z.int(), repository: z.string().nullable(), notAfter: z.string() }).nullable(),
  schedule: Schedule,
  /** Oldest first. The days before the first daily run are left out. */
  days: z.array(Day),
  /** Each rule of the approval. */
  rules: z.array(RuleHistory),
  /** The open changes, in the order in which they run. */
  changes: z.array(Change),
  /** The jobs that have not ended. */
  jobs: z.array(Job),
  /** Null if no service was asked. */
  service: z.object({ workers: z.int(), publisher: Status.shape.publisher }).nullable(),
  disk: ControllerState.shape.disk,
  /** Null while it is off. */
  retention: z.object({ seconds: z.number().optional(), bytes: z.number().optional() }).nullable(),
  /** The losses in the attempt log that the owner has accepted. */
  gaps: z.array(z.object({ at: z.string(), reason: z.string() })),
});
export type Overview = z.infer<typeof Overview>;
