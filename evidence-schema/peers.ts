/** A peer is a service that the server calls, other than the model. The provider plays it, and witnesses each request. */
import * as z from "zod";

/** If given, a request needs the token as its bearer token or its Basic password. Otherwise the request gets 401. */
const token = z.string().min(1).optional();

/** A held answer is sent only when the scenario releases it. */
const held = z.boolean().optional();

export const ReceiverReply = z.strictObject({
  /** The default is 200. */
  status: z.int().min(200).max(599).optional(),
  body: z.string().optional(),
  held,
  delayMs: z.int().nonnegative().max(600_000).optional(),
  /** Drops the connection in place of the answer. */
  drop: z.boolean().optional(),
});
export type ReceiverReply = z.infer<typeof ReceiverReply>;

export const McpTool = z.strictObject({
  name: z.string().min(1).max(200),
  description: z.string().optional(),
  /** The JSON Schema of each argument, by the argument's name. */
  parameters: z.record(z.string(), z.record(z.string(), z.json())).optional(),
  /** The text that each call gets. */
  result: z.string(),
  isError: z.boolean().optional(),
  held,
});
export type McpTool = z.infer<typeof McpTool>;

const RefName = z.string().regex(/^\w[\w-]*([./]\w[\w-]*)*$/, "not a name such as main or v1.0");

/** No part of the path is empty, `.`, `..` or `.git`, since git refuses to check such a file out. */
const PathInRepository = z
  .string()
  .max(1000, { abort: true })
  .refine((path) => path.split("/").length <= 20, { error: "a path has at most 20 parts", abort: true })
  .refine((path) => path.split("/").every((part) => !/^(\.?\.?|\.git)$|\0/i.test(part)), "not a path in a repository");

const GitFile = z.union([
  z.string(),
  z.strictObject({ text: z.string(), executable: z.boolean() }),
  z.strictObject({ link: z.string().min(1) }),
]);
export type GitFile = z.infer<typeof GitFile>;

function hasFileAsFolder(files: Record<string, GitFile>): boolean {
  return Object.keys(files).some((path) =>
    [...path.matchAll(/\//g)].some(({ index }) => Object.hasOwn(files, path.slice(0, index))),
  );
}

export const GitCommit = z.strictObject({
  /** All files of the commit, by their paths. */
  files: z
    .record(PathInRepository, GitFile)
    .refine((files) => Object.keys(files).length <= 1000, { error: "a commit has at most 1000 files", abort: true })
    .refine((files) => !hasFileAsFolder(files), "a file is also a folder"),
  message: z.string().optional(),
  /** The default is `main`. */
  branch: RefName.optional(),
  tag: RefName.optional(),
});
export type GitCommit = z.infer<typeof GitCommit>;

export const Peer = z.discriminatedUnion("kind", [
  /** Takes any request, such as a webhook. Requests get `replies` in order, and then `otherwise`. */
  z.strictObject({
    kind: z.literal("receiver"),
    token,
    replies: z.array(ReceiverReply).optional(),
    otherwise: ReceiverReply.optional(),
  }),
  z.strictObject({ kind: z.literal("mcp"), token, tools: z.array(McpTool) }),
  z.strictObject({ kind: z.literal("git"), token, commits: z.array(GitCommit).min(1).max(100) }),
]);
export type Peer = z.infer<typeof Peer>;
