/** What a contract is written with. The kit goes into each bundle, so it imports only types from other folders. */

export type { Launch } from "../../evidence-schema/launch.ts";
export type { ModelApi, ModelCall, ModelReply, RequestMatch, Site } from "../../evidence-schema/provider.ts";
export type { Entry, FileEdit } from "../../evidence-schema/record.ts";
export type { Finding } from "../../evidence-schema/verdict.ts";
export { contract } from "./contract.ts";
export { difference } from "./difference.ts";
export { all, broken, clip, each, equal, type Failure, HOLDS, proof, unobserved } from "./finding.ts";
export { type HttpRequest, headersOf, type Reply, type ReplyHeaders } from "./http.ts";
export type { ModelMessage, ModelRequest, ModelToolCall } from "./model-request.ts";
export type { Observed, Seen } from "./observed.ts";
export { type Rule, rule, type Scenario, scenario } from "./scenario.ts";
export { type Schema, schema, TEXT } from "./schema.ts";
export type { Socket } from "./socket.ts";
export type { Stage } from "./stage.ts";
