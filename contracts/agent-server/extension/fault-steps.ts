/** Backends with one fault each, and the steps that bring each fault out. */
import type { Stage } from "../../kit/index.ts";
import { get, post, remove } from "../client.ts";
import { type Apps, type Package, programArchive } from "./apps.ts";
import { awaitLogs } from "./backend-checks.ts";

/** The backend ends at once, so this stop has nothing to wait for. A stop takes 0.1 s otherwise. */
const STOP_MS = 4000;
export const NEVER_READY = ["crashes", "late", "no-program", "outside"];

export function packagesOf(apps: Apps): Record<string, Package> {
  const modes = ["crashes", "silent", "parent", "floods", "stubborn", "detaches"];
  return {
    ...Object.fromEntries(modes.map((mode) => [mode, apps.backendPackage(mode, mode)])),
    sick: apps.backendPackage("sick"),
    late: apps.backendPackage("late", "silent", { health: { timeout_seconds: 0.5 } }),
    "no-program": {
      ...apps.backendPackage("no-program"),
      archive: programArchive().map((entry) => ({ ...entry, mode: 0o644 })),
    },
    outside: apps.backendPackage("outside", "plain", {
      argv: [`{artifact_dir}${"/..".repeat(20)}${apps.folder}/outside/run`],
    }),
  };
}

export async function failToStart(stage: Stage, apps: Apps): Promise<void> {
  await apps.look(
    "plant",
    "printf '#!/bin/sh\\necho ran > %s/outside/ran' \"$PWD\" > outside/run && chmod +x outside/run",
  );
  for (const role of NEVER_READY) {
    await apps.act(`start ${role}`, role, "start");
    await apps.countProcesses(`after ${role}`, role);
  }
  await stage.file("outside ran", `${apps.folder}/outside/ran`);
  await apps.read("log of crashes", "crashes", "/backend/logs");
}

export async function stopWhileStarting(stage: Stage, apps: Apps): Promise<void> {
  const interfere = async (): Promise<void> => {
    await apps.awaitState("starting", "silent", "starting");
    await stage.request("delete data while starting", remove(apps.path("silent", "/backend/data")));
    await apps.act("stop silent", "silent", "stop");
  };
  await Promise.all([apps.act("start silent", "silent", "start"), interfere()]);
  await apps.countProcesses("after silent", "silent");
}

export async function killLeader(apps: Apps): Promise<void> {
  await apps.act("start parent", "parent", "start");
  await apps.countProcesses("with helper", "parent");
  // Once the server has collected the process, its number is gone from /proc.
  await apps.look("kill", 'pid=$(cat parent/pid) && kill -9 "$pid" && while [ -e "/proc/$pid" ]; do :; done');
  await apps.awaitState("killed", "parent", "unhealthy");
}

export async function fallSick(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start sick", "sick", "start");
  await apps.look("sicken", "printf 503 > sick/health");
  await apps.awaitState("sick", "sick", "unhealthy");
  await apps.look("heal", "rm sick/health");
  await apps.awaitState("healed", "sick", "ready");
  await apps.look("garble", "printf nonsense > sick/health");
  await stage.request("garbled", get(apps.path("sick", "/backend")));
}

export async function flood(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start floods", "floods", "start");
  await awaitLogs(stage, apps, "default log", "floods", "d\n");
  await apps.read("whole log", "floods", "/backend/logs?limit_bytes=262144");
}

export async function stopStubborn(apps: Apps): Promise<void> {
  await apps.act("start stubborn", "stubborn", "start");
  await apps.countProcesses("before stubborn", "stubborn");
  await apps.act("stop stubborn", "stubborn", "stop");
  await apps.countProcesses("after stubborn", "stubborn");
}

export async function stopDetached(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start detaches", "detaches", "start");
  await stage.attempt("stop detaches", post(apps.path("detaches", "/backend/stop")), STOP_MS);
  await apps.look("release", "touch detaches/release");
}
