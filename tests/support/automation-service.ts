/** The real automation service in its local mode, and the Agent Server in which it runs its jobs. */
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { expect, vi } from "vitest";
import { folder, freePort } from "./cli.ts";
import { uv } from "./repositories.ts";

export const CLOUD_KEY = "local-key";

export async function startAutomationService(launch, env) {
  const cwd = folder();
  const environments = {
    automation: ["openhands-automation==1.26.0", "cryptography<51"],
    agent: [
      "--exclude-newer",
      "2026-10-27",
      ...["agent-server", "sdk", "tools"].map((name) => `openhands-${name}==1.58.2`),
    ],
  };
  const [port, agentPort] = [await freePort(), await freePort()];
  const [url, agent] = [port, agentPort].map((each) => `http://127.0.0.1:${each}`);
  for (const [name, packages] of Object.entries(environments)) {
    await uv(cwd, ["venv", name]);
    await uv(cwd, ["pip", "install", "--python", name, ...packages]);
  }
  const offline = { HOME: cwd, LITELLM_LOCAL_MODEL_COST_MAP: "True", DO_NOT_TRACK: "1" };
  const address = (each) => ["--host", "127.0.0.1", "--port", String(each)];
  await launch([join(cwd, "agent/bin/python"), "-m", "openhands.agent_server", ...address(agentPort)], {
    cwd,
    env: {
      ...{ ...offline, ...env, TMUX_TMPDIR: cwd, PATH: `${dirname(process.execPath)}:${process.env.PATH}` },
      ...{ OH_SESSION_API_KEYS_0: "agent-key", OH_ENABLE_VSCODE: "false", OH_PRELOAD_TOOLS: "false" },
    },
  });
  const settings = {
    DB_URL: `sqlite+aiosqlite:///${cwd}/automation.db`,
    AGENT_SERVER_URL: agent,
    AGENT_SERVER_API_KEY: "agent-key",
    LOCAL_API_KEY: CLOUD_KEY,
    BASE_URL: url,
    WORKSPACE_BASE: join(cwd, "ws"),
    ...Object.fromEntries(["DISPATCHER", "SCHEDULER", "WATCHDOG"].map((name) => [`${name}_INTERVAL_SECONDS`, "1"])),
  };
  const prefixed = Object.fromEntries(Object.entries(settings).map(([name, value]) => [`AUTOMATION_${name}`, value]));
  await launch([join(cwd, "automation/bin/uvicorn"), "openhands.automation.app:app", ...address(port)], {
    cwd,
    env: { ...offline, ...prefixed, FILE_STORE: "local", LOCAL_STORAGE_PATH: join(cwd, "store") },
  });
  for (const ready of [`${url}/api/automation/ready`, `${agent}/ready`])
    await vi.waitFor(async () => expect((await fetch(ready)).status).toBe(200), { timeout: 180_000, interval: 500 });

  const send = (to, key, method, body) => {
    const type = Buffer.isBuffer(body) ? "application/gzip" : "application/json";
    const headers = { "x-session-api-key": key, "content-type": type };
    return fetch(to, { method, headers, body: Buffer.isBuffer(body) ? body : JSON.stringify(body) }).then((reply) =>
      reply.json(),
    );
  };
  const python = (code) =>
    execFileSync(join(cwd, "automation/bin/python"), ["-c", code], { cwd, encoding: "utf8", env: offline });
  return {
    url,
    python,
    api: (method, path, body) => send(`${url}/api/automation/v1${path}`, CLOUD_KEY, method, body),
    setSecret: (name, value) => send(`${agent}/api/settings/secrets`, "agent-key", "PUT", { name, value }),
    /** As if nothing had happened for two days, so that the scheduler finds a 09:00 that is due. */
    turnBack: () =>
      python(`import sqlite3
with sqlite3.connect("automation.db", timeout=30) as db:
    db.execute("update automations set created_at = datetime('now', '-2 days'), last_triggered_at = null, last_polled_at = null")`),
  };
}
