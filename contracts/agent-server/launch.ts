import type { Launch } from "../../evidence-schema/manifest.ts";

export const SESSION_HEADER = { "X-Session-API-Key": "{{session-key}}" };

export const launch: Launch = {
  python: {
    version: "3.12",
    // The server does not pin the other two to its own version.
    packages: ["openhands-agent-server", "openhands-sdk", "openhands-tools"],
    args: ["-m", "openhands.agent_server", "--host", "127.0.0.1", "--port", "{{port}}"],
  },
  environment: {
    OH_SESSION_API_KEYS_0: "{{session-key}}",
    OH_SECRET_KEY: "{{storage-key}}",
    OH_CONVERSATIONS_PATH: "{{storage}}/conversations",
    OH_WORKSPACE_PATH: "{{storage}}/project",
    OH_BASH_EVENTS_DIR: "{{storage}}/bash-events",
    // Otherwise the server makes a folder of its own under /tmp.
    TMUX_TMPDIR: "{{storage}}/tmp",
    // No price-list download, no telemetry and a lighter start: the server then needs no network.
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    DO_NOT_TRACK: "1",
    OH_ENABLE_VSCODE: "false",
    OH_PRELOAD_TOOLS: "false",
  },
  readyPath: "/ready",
  keyCheck: { path: "/api/conversations/count", headers: SESSION_HEADER },
  maxRuns: 10,
};
