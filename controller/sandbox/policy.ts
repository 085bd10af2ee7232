/** What a sandbox is made of, as bubblewrap's arguments. Whatever is not named here does not exist in it. */
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";

/** Fixed, so that an artifact does not depend on the machine that built it. */
export const INSIDE = {
  artifact: "/opt/candidate",
  python: "/opt/python",
  /** The source of a working tree. */
  tree: "/opt/tree",
  storage: "/assay/storage",
  /** A file system of its own, small enough for a scenario to fill. */
  smallDisk: "/assay/storage/small-disk",
  /** The sandbox's first process must be ours, so an image's own shell will not do. */
  shell: "/assay/sh",
  serverPort: 8000,
  /** The only way out: to the provider in a run, to the package index in a build. */
  outPort: 8001,
} as const;

/**
 * A second server cannot see the processes of the first. Under the same host name, it would take the first server's
 * lock files for those of a dead process. So the two are like containers that share a volume.
 */
export const HOSTNAMES = { first: "assay", second: "assay-second" } as const;

export interface Mount {
  readonly from: string;
  /** The same as `from`, if not given. */
  readonly to?: string;
  readonly writable?: boolean;
}

export interface Policy {
  /** The writable folder. It must have a folder `tmp`. */
  readonly storage: string;
  readonly hostname?: string | undefined;
  /** An image's files, in place of this machine's system. */
  readonly root?: string | undefined;
  readonly mounts: readonly Mount[];
  /** Hidden wherever a mount would show them: keys, evidence and the controller's state. */
  readonly secret: readonly string[];
}

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];

/** Whether `path` is `folder` itself, or lies below it. Links are not followed. */
export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split("/")[0] !== "..";
}

export function isSystem(path: string): boolean {
  return [...SYSTEM, "/etc", "/dev", "/proc", "/sys", "/run"].some((folder) => isWithin(folder, path));
}

export function systemMounts(): Mount[] {
  return SYSTEM.filter((from) => existsSync(from)).map((from) => ({ from }));
}

/** The outer bubblewrap gives only an empty network. Our own relay runs in it, and sees the machine's files. */
export const OUTER = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];

/**
 * The inner bubblewrap confines the candidate. With root's capabilities a candidate could remount its files, so it has
 * none, and may not make a user namespace, which would give it some.
 */
export const CONFINEMENT = [
  ["--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"],
  ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-cgroup-try", "--unshare-uts"],
  ["--new-session", "--die-with-parent", "--clearenv", "--chdir", "/", "--proc", "/proc", "--dev", "/dev"],
].flat();

export function bind({ from, to = from, writable }: Mount): string[] {
  return [writable ? "--bind" : "--ro-bind", from, to];
}

/** If the mount would show the secret, covers the secret with an empty folder or an empty file. */
function hide({ from, to = from }: Mount, secret: string): string[] {
  if (!existsSync(secret)) return [];
  const realMount = realpathSync(from);
  const realSecret = realpathSync(secret);
  if (!isWithin(realMount, realSecret)) return [];
  const place = join(to, relative(realMount, realSecret));
  if (statSync(secret).isDirectory()) return ["--tmpfs", place, "--remount-ro", place];
  return ["--ro-bind", "/dev/null", place];
}

const NOT_FROM_AN_IMAGE = [
  "/proc",
  "/dev",
  "/sys",
  "/tmp",
  "/assay",
  "/etc",
  "/etc/passwd",
  "/etc/group",
  "/etc/hosts",
];

/**
 * Mounts an image entry by entry, and makes a link as a link. So no link of the image is followed on this machine,
 * and none can redirect a later mount.
 */
function imageArguments(root: string): string[] {
  const hasEtc = lstatSync(join(root, "etc"), { throwIfNoEntry: false })?.isDirectory();
  const folders = hasEtc ? ["/", "/etc"] : ["/"];
  const paths = folders.flatMap((folder) => readdirSync(join(root, folder)).map((name) => join(folder, name)));
  return paths.flatMap((to) => {
    if (NOT_FROM_AN_IMAGE.includes(to)) return [];
    const from = join(root, to);
    return lstatSync(from).isSymbolicLink() ? ["--symlink", readlinkSync(from), to] : bind({ from, to });
  });
}

/**
 * The controller removes folders in `tmp`, and mounts it for a second server, so it must never become a link. The kernel
 * neither renames nor removes a mount point, even a covered one. The storage's second mount covers this one, so
 * a file can still be renamed from `tmp` to the rest of the storage.
 */
function storageMounts(storage: string): Mount[] {
  const whole = { from: storage, to: INSIDE.storage, writable: true };
  return [whole, { from: join(storage, "tmp"), to: `${INSIDE.storage}/tmp` }, whole];
}

const SMALL_DISK_BYTES = 2 ** 23;

/** A later mount covers an earlier one, so the secrets are hidden after all that could show them. */
export function innerArguments({ storage, root, mounts, secret, hostname = HOSTNAMES.first }: Policy): string[] {
  const scratch = ["/tmp", "/dev/shm"].map((to) => ({ from: join(storage, "tmp"), to, writable: true }));
  const shown = root ? mounts : [...systemMounts(), ...mounts];
  const outermostSecrets = secret.filter((path) => !secret.some((other) => other !== path && isWithin(other, path)));
  const image = root ? imageArguments(root) : [];
  const bound = [...scratch, ...shown, ...storageMounts(storage)].flatMap(bind);
  const hidden = shown.flatMap((mount) => outermostSecrets.flatMap((path) => hide(mount, path)));
  const smallDisk = ["--size", String(SMALL_DISK_BYTES), "--tmpfs", INSIDE.smallDisk];
  const readOnly = ["--remount-ro", "/dev", "--remount-ro", "/"];
  return [...CONFINEMENT, "--hostname", hostname, ...image, ...bound, ...hidden, ...smallDisk, ...readOnly];
}
