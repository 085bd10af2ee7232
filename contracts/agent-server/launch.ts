import type { Launch } from "../kit/index.ts";
import { EXTENSION_VARIABLES } from "./extension/variables.ts";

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
  // The official image has no label for its commit. Its program is one file, made with PyInstaller.
  imageCommitVariable: "OPENHANDS_BUILD_GIT_SHA",
  unpacks: { prefix: "_MEI", maxBytes: 2 ** 30 },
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
    "one-run": { OH_MAX_CONCURRENT_RUNS: "1" },
    "small-disk": { OH_CONVERSATIONS_PATH: "{{storage}}/small-disk/conversations" },
    // For scenarios that change what all conversations share: settings, profiles, what is installed, and the store.
    "own-settings": {
      ...EXTENSION_VARIABLES,
      // The address of the public skills is fixed, so git is told to look for all of GitHub in a folder.
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "url.file://{{storage}}/github/.insteadOf",
      GIT_CONFIG_VALUE_0: "https://github.com/",
      // For a second server. It is shorter than the 15 s between renewals, so a lease runs out even while its server lives.
      OH_LEASE_TTL_SECONDS: "5",
    },

    // webhook/receivers.ts has the names of these peers, and the limits that its rules rely on.
    webhooks: {
      OH_WEBHOOKS_0_BASE_URL: "{{provider-url}}/sites/webhook-single/hooks/",
      OH_WEBHOOKS_0_HEADERS: '{"X-Deployment": "made-up"}',
      OH_WEBHOOKS_0_EVENT_BUFFER_SIZE: "1",
      OH_WEBHOOKS_0_FLUSH_DELAY: "0.1",
      OH_WEBHOOKS_0_NUM_RETRIES: "2",
      OH_WEBHOOKS_0_RETRY_DELAY: "0",
      OH_WEBHOOKS_1_BASE_URL: "{{provider-url}}/sites/webhook-batched/hooks",
      OH_WEBHOOKS_1_FLUSH_DELAY: "3600",
      OH_WEBHOOKS_2_BASE_URL: "{{provider-url}}/sites/webhook-timed/hooks",
      OH_WEBHOOKS_2_EVENT_BUFFER_SIZE: "1000",
      OH_WEBHOOKS_2_FLUSH_DELAY: "0.2",
      OH_WEBHOOKS_2_MAX_BATCH_BYTES: "10000",
      OH_WEBHOOKS_3_BASE_URL: "{{provider-url}}/sites/webhook-bounded/hooks",
      OH_WEBHOOKS_3_FLUSH_DELAY: "3600",
      OH_WEBHOOKS_3_MAX_QUEUE_SIZE: "3",
      OH_WEBHOOKS_3_RETRY_DELAY: "0",
      // Each request to a webhook would read a whole file of certificates. A folder is read only for an https address.
      SSL_CERT_DIR: "/etc/ssl/certs",
      DO_NOT_TRACK: null,
      OH_TELEMETRY_CONSENT: "granted",
      OH_TELEMETRY_EXPORTER: "http",
      OH_TELEMETRY_HTTP_ENDPOINT: "{{provider-url}}/sites/webhook-telemetry/collect",
      OH_TELEMETRY_HTTP_TOKEN: "made-up",
      OH_TELEMETRY_DEPLOYMENT_KIND: "remote",
      OH_TELEMETRY_FLUSH_DELAY: "3600",
      OH_TELEMETRY_RETRY_DELAY: "0",
    },

    // The server as it ships, which has no key: its scenarios need `sandbox`. Three variables stay. Without the folders
    // for conversations and shell events it would write below its working directory, which is read-only.
    // Without the local price list it would ask a public host for one.
    defaults: {
      OH_SESSION_API_KEYS_0: null,
      OH_SESSION_API_KEYS_1: null,
      OH_SECRET_KEY: null,
      OH_WORKSPACE_PATH: null,
      TMUX_TMPDIR: null,
      DO_NOT_TRACK: null,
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
  maxRuns: 12,
};
