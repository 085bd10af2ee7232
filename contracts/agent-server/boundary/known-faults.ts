/** The probes that get a 500 from a release. Each cause has a proposed rule, so the required rule keeps all other probes. */
export interface KnownFault {
  readonly name: string;
  /** What the probes send, for the rule's promise. */
  readonly input: string;
  /** The probes' labels. */
  readonly labels: readonly string[];
  /** The release that has the fault, if the contract's good release has it no longer. */
  readonly release?: string;
}

const CHAT = "/api/conversations/{conversation_id}";
const RUNTIME = "/api/conversations/{runtime_conversation_id}";
const CREATE = "POST /api/conversations";

/** `places` are such as `GET /api/git/diff: ref`. */
function sending(values: readonly string[], places: readonly string[]): string[] {
  return places.flatMap((place) => values.map((value) => `${place}: ${value}`));
}

function gitPaths(prefix: string): string[] {
  return ["changes", "diff", "commits", "commits/{sha}/changes"].map((route) => `GET ${prefix}/git/${route}: path`);
}

/** These fail for both a long name and a zero byte. */
const UNCHECKED_PATHS = [
  `GET ${CHAT}/workspace/{file_path}: file_path`,
  ...gitPaths("/api"),
  "POST /api/file/upload: path",
  "POST /api/file/create_directory: path",
  `${CREATE}: workspace.working_dir`,
  "POST /api/skills/install: source",
  "POST /api/skills/install: repo_path",
  "POST /api/plugins/fetch: source",
  "POST /api/plugins/fetch: repo_path",
];

const TIME_FILTERS = [
  `GET ${RUNTIME}/bash/bash_events/search`,
  "GET /api/bash/bash_events/search",
  `GET ${CHAT}/events/search`,
  `GET ${CHAT}/events/count`,
].flatMap((operation) => [`${operation}: timestamp__gte`, `${operation}: timestamp__lt`]);

const TAGGED_UNIONS = [
  `${CREATE}: confirmation_policy`,
  `${CREATE}: security_analyzer`,
  `POST ${CHAT}/confirmation_policy: policy`,
  `POST ${CHAT}/security_analyzer: security_analyzer`,
];

export const KNOWN_FAULTS: readonly KnownFault[] = [
  {
    name: "long-name",
    input: "a path whose last part is too long for a file's name",
    labels: sending(
      ["long"],
      [
        ...UNCHECKED_PATHS,
        "GET /api/file/search_subdirs: path",
        "GET /api/file/download: path",
        "GET /api/file/archive: path",
        "POST /api/plugins/install: source",
        "POST /api/plugins/install: repo_path",
        "POST /api/sub-agents: project_dir",
        "POST /api/hooks: project_dir",
      ],
    ),
  },
  {
    name: "zero-byte",
    input: "a path or a git ref with a zero byte",
    labels: sending(
      ["a zero byte"],
      [
        ...UNCHECKED_PATHS,
        ...gitPaths(RUNTIME),
        ...["/api", RUNTIME].flatMap((prefix) => [`GET ${prefix}/git/changes: ref`, `GET ${prefix}/git/diff: ref`]),
        `POST ${RUNTIME}/bash/start_bash_command: cwd`,
        `POST ${RUNTIME}/bash/execute_bash_command: cwd`,
        `POST ${RUNTIME}/file/upload: path`,
        `GET ${RUNTIME}/file/download: path`,
        `POST ${RUNTIME}/file/create_directory: path`,
        `GET ${RUNTIME}/file/archive: path`,
      ],
    ),
  },
  {
    name: "extreme-time",
    input: "a time in the year 1 or 9999",
    labels: sending(["the first time", "the last time"], TIME_FILTERS),
  },
  {
    name: "mistyped-tags",
    input: "tags that are not texts by name",
    labels: sending(
      ["mistyped", "a null member"],
      [`${CREATE}: tags`, `PATCH ${CHAT}: tags`, `POST ${CHAT}/fork: tags`],
    ),
  },
  {
    name: "mistyped-kind",
    input: "a list as an object's `kind`",
    labels: [
      ...sending(["a list member"], [...TAGGED_UNIONS, `${CREATE}: agent`]),
      ...TAGGED_UNIONS.map((place) => `${place}.kind: mistyped`),
    ],
  },
  {
    name: "no-working-dir",
    input: "a workspace with no `working_dir`",
    labels: sending(["an empty object", "a null member"], [`${CREATE}: workspace`]),
  },
  {
    name: "unknown-event",
    input: "the id of an event that does not exist",
    release: "1.57.0",
    labels: [
      `GET ${CHAT}/events/{event_id}: ordinary`,
      ...sending(["long", "a zero byte", "odd letters"], [`GET ${CHAT}/events/{event_id}: event_id`]),
      ...sending(["ordinary", "body: a list of a zero byte"], [`GET ${CHAT}/events`]),
    ],
  },
  {
    name: "no-object",
    input: "a policy, an analyzer or a secret that is no object",
    release: "1.57.0",
    labels: [
      ...sending(["null", "mistyped"], [`${CREATE}: confirmation_policy`]),
      `POST ${CHAT}/confirmation_policy: policy: null`,
      `POST ${CHAT}/security_analyzer: security_analyzer: mistyped`,
      ...sending(["a list member"], [`${CREATE}: secrets`, "POST /api/plugins/fetch: secrets"]),
      ...sending(["a null member", "a list member"], [`POST ${CHAT}/secrets: secrets`]),
    ],
  },
  {
    name: "nothing-to-condense",
    input: "a conversation that cannot be condensed",
    release: "1.57.0",
    labels: sending(["ordinary", "conversation_id: an unknown id"], [`POST ${CHAT}/condense`]),
  },
];

export const KNOWN_LABELS: ReadonlySet<string> = new Set(KNOWN_FAULTS.flatMap(({ labels }) => labels));
