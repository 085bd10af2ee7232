/** Whether this machine can confine a candidate, and what to do if it cannot. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { lastWords } from "../hosting/tail.ts";
import { bind, CONFINEMENT, OUTER, systemMounts } from "./policy.ts";
import { killCounter } from "./watchdog.ts";

/** A profile named `bwrap`, or one for /usr/bin/bwrap, would collide with the profile that Ubuntu ships from 25.04 on. */
export const SANDBOX_FIX = [
  "On Linux, install bubblewrap 0.8 or newer (`apt install bubblewrap`).",
  "Ubuntu 24.04 and newer restrict user namespaces. From 25.04, the stock profile bwrap-userns-restrict is reported to",
  "stop one bwrap inside another as well, whatever the sysctl says. For both, copy /usr/bin/bwrap to /usr/local/bin/bwrap,",
  "write `abi <abi/4.0>, profile assay-bwrap /usr/local/bin/bwrap flags=(unconfined) { userns, }`",
  "to /etc/apparmor.d/assay-bwrap, and load that file with `apparmor_parser -r`.",
  "In a container, allow user namespaces in its seccomp profile.",
].join(" ");

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(":").filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find((path) => existsSync(path));
}

function runsWithNoLibraries(shell: string): boolean {
  const bwrap = findBubblewrap();
  const args = [...OUTER, bwrap, ...CONFINEMENT, ...bind({ from: shell, to: "/sh" }), "/sh", "-c", ":"];
  return spawnSync(bwrap, args, { env: {}, timeout: 10_000 }).status === 0;
}

/** Finds a shell that needs no library, since in an image's sandbox every library is the image's. */
export function findStaticShell(): string {
  const busybox = onPath("busybox");
  if (busybox && runsWithNoLibraries(busybox)) return busybox;
  throw new Blocked("image-tools-missing", "There is no static busybox on PATH, and --image needs one.");
}

export function findBubblewrap(): string {
  const found = onPath("bwrap");
  if (!found) throw new Blocked("sandbox-unavailable", "There is no sandbox: bwrap (bubblewrap) is not on PATH.");
  return found;
}

/** Starts a real sandbox, since a version number says nothing of what the kernel allows. */
export function checkSandbox(): string {
  const bwrap = findBubblewrap();
  const args = [...OUTER, bwrap, ...CONFINEMENT, ...systemMounts().flatMap(bind), "/bin/sh", "-c", ":"];
  const { status, stderr } = spawnSync(bwrap, args, { env: {}, encoding: "utf8", timeout: 10_000 });
  if (status !== 0) throw new Blocked("sandbox-unavailable", `The sandbox does not start: ${lastWords(stderr ?? "")}`);
  return bwrap;
}

export function checkMemoryCap(): string {
  const counter = killCounter();
  if (!counter) throw new Blocked("sandbox-unavailable", "There is no memory cap: it needs the /proc of Linux.");
  return `the kernel's kills are counted in ${counter}`;
}
