import type { Launch } from "../kit/index.ts";

export const SESSION_HEADER = { "X-Session-API-Key": "{{session-key}}" };

/**
 * A made-up key, so that a rule can look for it.
 * In base64, its SHA-256 has both a `+` and a `/`; most keys have one of the two.
 * A server that confuses base64 with base64url then fails in every run, and not in three of four.
 */
export const STORAGE_KEY = "marker-storage-key-2";

export const launch: Launch = {
  python: {
    version: "3.12",
    // The server does not pin the other two packages to its own version.
    packages: ["openhands-agent-server", "openhands-sdk", "openhands-tools"],
    args: ["-m", "openhands.agent_server", "--host", "127.0.0.1", "--port", "{{port}}"],
  },
  environment: {
    OH_SESSION_API_KEYS_0: "{{session-key}}",
    OH_SESSION_API_KEYS_1: "{{session-key}}-second",
    OH_SECRET_KEY: STORAGE_KEY,
    OH_CONVERSATIONS_PATH: "{{data}}/conversations",
    OH_WORKSPACE_PATH: "{{data}}/project",
    OH_BASH_EVENTS_DIR: "{{data}}/bash-events",
    // Otherwise the server makes a folder of its own under /tmp.
    TMUX_TMPDIR: "{{storage}}/tmp",
    // No price-list download, no telemetry and a lighter start: the server then needs no network.
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    DO_NOT_TRACK: "1",
    OH_ENABLE_VSCODE: "false",
    OH_PRELOAD_TOOLS: "false",
    // Drawing one traceback for the log holds up the whole server for 4 to 8 s, which other scenarios would pay for.
    LOG_RICH_TRACEBACKS: "false",
    // A creation counts as a run too, and a run still counts for a moment after it has ended. At the default of 10,
    // scenarios that keep within `maxRuns` would still cause 429 for each other. One profile tests the limit itself.
    OH_MAX_CONCURRENT_RUNS: "64",
  },
  fixed: ["OH_SECRET_KEY"],
  profiles: {
    "own-store": {},
    "one-run": { OH_MAX_CONCURRENT_RUNS: "1" },
    "small-disk": { OH_CONVERSATIONS_PATH: "{{storage}}/small-disk/conversations" },
    // For scenarios that change what all conversations share: settings, profiles, and what is installed.
    "own-settings": {},

    webhooks: {},

    "two-servers": {},

    // The server as it ships. Only the key, and the variables that keep it from the network, stay.
    defaults: {
      OH_SESSION_API_KEYS_1: null,
      OH_SECRET_KEY: null,
      OH_ENABLE_VSCODE: null,
      OH_PRELOAD_TOOLS: null,
      LOG_RICH_TRACEBACKS: null,
      OH_MAX_CONCURRENT_RUNS: null,
    },
    dormant: { OH_DEFERRED_INIT: "true", OH_SESSION_API_KEYS_0: null, OH_SESSION_API_KEYS_1: null },
  },
  clients: {
    "python-1.58.2": { registry: "python", name: "openhands-sdk", version: "1.58.2", cutOff: "2026-10-27T00:00:00Z" },
    "python-1.29.0": { registry: "python", name: "openhands-sdk", version: "1.29.0", cutOff: "2026-06-20T00:00:00Z" },
    "typescript-1.61.0": {
      registry: "npm",
      name: "@openhands/typescript-client",
      version: "1.61.0",
      cutOff: "2026-12-25T00:00:00Z",
    },
  },
  readyPath: "/ready",
  keyCheck: { path: "/api/conversations/count", headers: SESSION_HEADER },
  maxRuns: 10,
};
