/** The launch recipe: how a contract says to install and start its server. */
import * as z from "zod";
import { Blocked } from "./blocked.ts";

const PackageName = z.string().regex(/^[@\w][\w./-]*$/);

/** No part of the path is `.` or `..`, so the file is inside the server's own folder. */
const DataPath = z
  .string()
  .regex(/^\{\{data\}\}(\/(?!\.\.?(\/|$))[\w.-]+)+$/, "not a path such as {{data}}/.config/settings.json");
const FileText = z
  .string()
  .refine((text) => !text.includes("{{port}}"), "a file cannot have {{port}}, since a restart may change the port");

const Ready = z.object({
  path: z.string().regex(/^\/[!"$-~]*$/, "not a path such as /health"),
  headers: z
    .record(z.string().regex(/^[\w-]+$/, "not a header's name"), z.string().regex(/^[ -~]*$/, "not a header's value"))
    .optional(),
  /** The default is 200. */
  status: z.int().min(200).max(599).optional(),
});

const NOT_A_COMMAND = 'not a list of words, such as ["node", "server.js"]';
const Word = z.string().regex(/^[^\0]*$/, "a word cannot have a NUL character");
/** A program and its arguments. No shell reads them. */
const Command = z.array(Word, NOT_A_COMMAND).min(1, NOT_A_COMMAND);

const PLACEHOLDER = /\{\{(port|data|storage|provider-url|(session|storage|provider)-key)\}\}/;
const BuildCommand = Command.refine(
  (words) => !words.some((word) => PLACEHOLDER.test(word)),
  "a build cannot have a placeholder, since many runs share one build",
);

const ToolchainName = z.enum(["node", "go", "rust"]);
export type ToolchainName = z.infer<typeof ToolchainName>;

const BuildRecipe = z.object({
  /** The build gets these toolchains of the controller's machine, and may reach their registries. */
  toolchains: z.array(ToolchainName),
  /** They run one after another in the commit's files. That folder is then the artifact. */
  commands: z.array(BuildCommand),
});
export type BuildRecipe = z.infer<typeof BuildRecipe>;

const Unpacks = z.object({
  /** How the folder's name begins. */
  prefix: z.string().regex(/^[\w.-]+$/, "not the start of a folder's name, such as _MEI"),
  /** Up to this size, the folder does not count towards `limits.storage`. */
  maxBytes: z.int().positive(),
});
export type Unpacks = z.infer<typeof Unpacks>;

const Fields = z.object({
  /**
   * For `--release`, `--git` and `--venv`. A release has the date of the first package.
   * Each package has the release's version, but for a further one that names its own, such as `other==2.1`.
   */
  python: z
    .object({ version: z.string(), packages: z.tuple([z.string()], z.string()), args: z.array(z.string()) })
    .optional(),
  /** For `--release`, in place of `python`. Node gets `args`, in the folder that has `node_modules`. With no `args`, `command` runs there. */
  npm: z.object({ package: PackageName, args: z.array(z.string()).optional() }).optional(),
  /** For `--git`, in place of `python`. */
  build: BuildRecipe.optional(),
  /** Starts the server, in the folder that `build` or `npm` made. */
  command: Command.optional(),
  /** For `--image`, in place of the image's own `Cmd`. */
  imageArgs: z.array(z.string()).optional(),
  /** For `--image` with `--commit`: the variable in the image's `Env` that names its commit, in place of the usual label. */
  imageCommitVariable: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, "not a variable's name")
    .optional(),
  /** For a one-file program: the folder in $TMPDIR into which it unpacks itself at each start. It is removed after each kill. */
  unpacks: Unpacks.optional(),
  environment: z.record(z.string(), z.string()),
  /** Variables of `environment` whose values the scenarios rely on. A configuration may not set them. */
  fixed: z.array(z.string()).optional(),
  /** Kinds of server that scenarios can ask for. Each is started afresh, with these variables set, or unset by null. */
  profiles: z.record(z.string(), z.record(z.string(), z.string().nullable())).optional(),
  /** Released clients that scenarios can run. Each is one pinned package, with the dependencies that there were at `cutOff`. */
  clients: z
    .record(
      z.string().regex(/^[\w.-]+$/),
      z.object({
        registry: z.enum(["python", "npm"]),
        name: PackageName,
        version: z.string().regex(/^\d[\w.]*$/),
        cutOff: z.iso.datetime(),
      }),
    )
    .optional(),
  /** Files that each fresh server finds at its first start: the text, by the path. */
  files: z.record(DataPath, FileText).optional(),
  /** Answers 200 once the server is up. It is short for `ready: { path }`. */
  readyPath: z.string().optional(),
  /** A GET request that gets this status once the server is up. If it is given, `readyPath` is not used. */
  ready: Ready.optional(),
  /** A request that needs the session key. A 401 or 403 to it is the set-up's fault. */
  keyCheck: z.object({ path: z.string(), headers: z.record(z.string(), z.string()) }).optional(),
  /** How many runs the server allows at once. */
  maxRuns: z.int().positive().optional(),
});

/** How the controller installs and starts a candidate. Values may hold placeholders such as `{{port}}`. */
export const Launch = Fields.superRefine(({ npm, build, command }, context) => {
  const report = (field: string, message: string): void => context.addIssue({ code: "custom", path: [field], message });
  if (build && !command) report("build", "needs a `command` beside it, which starts the server");
  if (npm && !npm.args && !command) report("npm", "needs `args`, or a `command` beside it");
  if (command && !build && !npm) report("command", "needs `build` or `npm` beside it, in whose folder it runs");
});
export type Launch = z.infer<typeof Launch>;

export function pythonOf({ python }: Launch): NonNullable<Launch["python"]> {
  if (python) return python;
  throw new Blocked(
    "recipe-missing",
    "The contract's launch recipe does not say how to install this kind of candidate.",
  );
}

export function commandOf({ command }: Launch): string[] {
  if (command) return command;
  throw new Blocked("recipe-missing", "The contract's launch recipe has no `command` that starts the server.");
}

/** The package that `--release` installs. Of several packages, the first. */
export function packageOf({ npm, python }: Launch): string | undefined {
  return npm?.package ?? python?.packages[0];
}
