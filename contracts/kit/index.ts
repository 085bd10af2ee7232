/** What a contract is written with. The kit goes into each bundle, so it imports only types from other folders. */

export type { Launch } from "../../evidence-schema/launch.ts";
export type { Severity } from "../../evidence-schema/manifest.ts";
export type { GitCommit, McpTool, Peer, ReceiverReply } from "../../evidence-schema/peers.ts";
export type { ModelApi, ModelCall, ModelReply, RequestMatch, Site, Visit } from "../../evidence-schema/provider.ts";
export type { Entry, FileEdit } from "../../evidence-schema/record.ts";
export type { Finding } from "../../evidence-schema/verdict.ts";
export type { Edit } from "../../evidence-schema/wrong-cases.ts";
export { bytesOf } from "./bytes.ts";
export type { Socket, Stream } from "./connection.ts";
export { contract } from "./contract.ts";
export { difference } from "./difference.ts";
export { edit } from "./edit.ts";
export { all, broken, clip, each, equal, type Failure, HOLDS, proof, unobserved } from "./finding.ts";
export type { SeenFrame } from "./frames.ts";
export { cookiesOf, headersOf, type Reply, type ReplyHeaders } from "./headers.ts";
export type { ModelMessage, ModelRequest, ModelToolCall } from "./model-request.ts";
export type { Observed, Seen } from "./observed.ts";
export { matchesOpenApi, operationsOf } from "./openapi.ts";
export type { PeerRequest, RunningPeer } from "./peer.ts";
export type { HttpRequest, MultipartFile } from "./request.ts";
export { type Rule, rule, type Scenario, scenario, type WrongCase } from "./scenario.ts";
export { BYTES, type Schema, schema, TEXT } from "./schema.ts";
export { either, oneOf, type Shape, shape, type TypeOf } from "./shape.ts";
export type { Stage } from "./stage.ts";
