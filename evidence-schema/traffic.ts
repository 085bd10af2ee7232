/** The actions by which a scenario talks to the server: requests, sockets and streams. */
import * as z from "zod";
import { ScenarioId } from "./manifest.ts";

/** `label` names the connection or the purpose. `step` counts the scenario's actions, and an answer repeats it. */
export const step = { scenario: ScenarioId, label: z.string().min(1).max(200), step: z.int().nonnegative() };

/** A path can name no other host. */
export const RequestPath = z.string().regex(/^\/[!"$-~]*$/);

/** The headers that describe the connection are the gateway's own. */
const HeaderName = z
  .string()
  .regex(
    /^(?!(connection|content-length|expect|keep-alive|sec-websocket-.*|te|trailer|transfer-encoding|upgrade)$)[\w-]+$/i,
  );

const target = {
  path: RequestPath,
  /** A value can start no other line. */
  headers: z.record(HeaderName, z.string().regex(/^[ -~]*$/)),
  /** Sends it to the scenario's second server. */
  to: z.literal("second").optional(),
};

const request = {
  /** CONNECT would make a tunnel, in which nothing could be recorded. */
  method: z.string().regex(/^(?!CONNECT$)[A-Z][A-Z-]{0,31}$/, "not a method such as GET; CONNECT is not allowed"),
  ...target,
  body: z.string().optional(),
  /** Set when each character of `body` is one byte. Otherwise the body is sent as UTF-8. */
  latin1: z.literal(true).optional(),
};

const Subprotocols = z
  .array(z.string().regex(/^([\w.+~-]|\{\{session-key\}\})+$/, "not the name of a subprotocol"))
  .refine((names) => new Set(names).size === names.length, "a subprotocol is named twice");

export const TRAFFIC_ACTIONS = [
  z.strictObject({
    kind: z.literal("request"),
    ...step,
    ...request,
    /**
     * The gateway keeps it for the scenario's next action of this kind, so that the verifier's pace cannot part the two.
     * For a `restart` it is a last write: it is sent when the barrier is full, and the kill follows its reply.
     * For an `open` or a `stream`, half of them are sent first. The connection and the other half follow as soon as one
     * has its reply.
     */
    heldFor: z.enum(["restart", "open"]).optional(),
  }),
  z.strictObject({ kind: z.literal("open"), ...step, ...target, protocols: Subprotocols.optional() }),
  /** A request whose reply is recorded piece by piece, as frames. */
  z.strictObject({ kind: z.literal("stream"), ...step, ...request, format: z.enum(["sse", "ndjson"]) }),
  /** With `binary`, each character of `text` is one byte of a binary frame. */
  z.strictObject({ kind: z.literal("send"), ...step, text: z.string(), binary: z.literal(true).optional() }),
  z.strictObject({ kind: z.literal("close"), ...step }),
  /** Stops reading a socket or a stream, as a client that hangs does. */
  z.strictObject({ kind: z.literal("stall"), ...step }),
] as const;
