/** Finds the process that listens on the server's port. That is the server, whatever script or tool started it. */
import { readlinkSync } from "node:fs";
import { isOutOfSight, type Process, procFile, procFolder } from "./processes.ts";

export interface Listener {
  readonly pid: number;
  /** False once the process has closed the socket, as a server does when it shuts down. */
  isListening(): boolean;
}

const LISTENING = "0A";

/** The addresses that get what is sent to 127.0.0.1, as /proc/net writes them: 0.0.0.0, 127.0.0.1, :: and ::ffff:127.0.0.1. */
const REACHED_ADDRESS = /^(0{8}|0100007F|0{32}|0{16}FFFF00000100007F)$/;

/** The sockets that listen on a port in the network of `pid`, as a descriptor's link names them. */
export function socketsOn(port: number, pid: number): string[] {
  const lines = ["net/tcp", "net/tcp6"].flatMap((table) => procFile(pid, table).split("\n"));
  return lines.flatMap((line) => {
    const columns = line.trim().split(/\s+/);
    const [address = "", hexPort = ""] = (columns[1] ?? "").split(":");
    const state = columns[3];
    const inode = columns[9];
    const isWanted = state === LISTENING && Number.parseInt(hexPort, 16) === port && REACHED_ADDRESS.test(address);
    return isWanted ? [`socket:[${inode}]`] : [];
  });
}

function targetOf(pid: number, descriptor: string): string {
  try {
    return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
  } catch (error) {
    if (isOutOfSight(error)) return "";
    throw error;
  }
}

/** A program with file capabilities hides its descriptors, even from its own user. */
export function hidesDescriptors(pid: number): boolean {
  return procFolder(`/proc/${pid}/fd`).every((descriptor) => targetOf(pid, descriptor) === "");
}

/** Finds the process that holds one of the sockets. If a server shares its socket with workers, this gives the server. */
export function findListener(sockets: readonly string[], among: readonly Process[]): Listener | undefined {
  const descriptorIn = (pid: number): string | undefined =>
    procFolder(`/proc/${pid}/fd`).find((descriptor) => sockets.includes(targetOf(pid, descriptor)));
  const holders = among.filter(({ pid }) => descriptorIn(pid) !== undefined);
  const server = holders.find(({ parent }) => !holders.some(({ pid }) => pid === parent));
  if (!server) return undefined;
  const { pid } = server;
  let descriptor = descriptorIn(pid);
  return {
    pid,
    isListening() {
      const hasMovedOrClosed = descriptor !== undefined && !sockets.includes(targetOf(pid, descriptor));
      if (hasMovedOrClosed) descriptor = descriptorIn(pid);
      return descriptor !== undefined;
    },
  };
}
