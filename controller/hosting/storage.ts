/** The controls that touch the candidate's files. The candidate may have planted links there, so no link is followed. */
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  realpathSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { systemCodeOf } from "../../evidence-schema/blocked.ts";
import { fill, redactor, type Values } from "../../evidence-schema/content.ts";
import type { FileEdit } from "../../evidence-schema/record.ts";
import { OK, type Outcome } from "./outcome.ts";

const MAX_READ_BYTES = 2 ** 20;

/** Goes down from the root, so that a link that leads nowhere is not taken for a missing file. */
function refuseLinks(place: string): void {
  if (place !== dirname(place)) refuseLinks(dirname(place));
  if (lstatSync(place).isSymbolicLink()) throw new Error("there is a link on its path");
}

/** The server is running and can swap a folder for a link, so the file is checked after it has been opened. */
function readPlainFile(place: string): Buffer {
  const descriptor = openSync(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const opened = existsSync("/proc/self/fd") ? readlinkSync(`/proc/self/fd/${descriptor}`) : place;
    // Linux adds this word if the file has been replaced since it was opened, as a save by renaming does.
    if (opened !== place && opened !== `${place} (deleted)`)
      throw new Error("the file moved while it was being opened");
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error("the path is not a plain file");
    if (stats.size > MAX_READ_BYTES) throw new Error("the file is larger than 1 MiB");
    // The file may still be growing, so no more is read than its size a moment ago.
    const bytes = Buffer.alloc(stats.size);
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

function hasNoLinks(place: string): boolean {
  return realpathSync(place) === place;
}

/** Makes one level at a time, and checks each, so that no folder is made behind a link. */
function makeFolder(place: string): void {
  if (!existsSync(place)) {
    makeFolder(dirname(place));
    mkdirSync(place);
  }
  if (!hasNoLinks(place)) throw new Error("the storage has a link where a folder belongs");
}

export class Storage {
  private serversStarted = 0;

  constructor(
    private readonly root: string,
    private readonly values: Values,
    private readonly smallDisk: string | undefined,
  ) {}

  /** Gives the next server a folder of its own, so that what one scenario damaged is not in another's way. */
  renew(): void {
    this.serversStarted += 1;
    makeFolder(this.place("{{data}}"));
  }

  /** Writes the launch recipe's files, before a fresh server starts. The flag `wx` refuses a name that a link has taken. */
  furnish(files: Readonly<Record<string, string>>): void {
    for (const [path, text] of Object.entries(files)) {
      const place = this.place(path);
      makeFolder(dirname(place));
      writeFileSync(place, fill(text, { ...this.values, data: this.data() }), { flag: "wx" });
    }
  }

  /** The current server's folder, as the candidate sees it. */
  data(): string {
    return `${this.values.storage}/server-${this.serversStarted}`;
  }

  /**
   * The outcome lacks `found` only if there is no such file, since rules take that for proof that a command did not run.
   * Whatever else is there and cannot be read as a small plain file is `unavailable`.
   */
  read(path: string): Outcome {
    const place = this.place(path);
    try {
      refuseLinks(place);
      return { ...OK, found: redactor(this.values)(readPlainFile(place)) };
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === "ENOENT") return OK;
      return { outcome: "unavailable", detail: `${path} cannot be read: ${code ?? message}.` };
    }
  }

  /** Only while the server is down. Throws if the storage is not laid out as the edit expects. */
  edit(edit: FileEdit): void {
    if (edit.kind === "damage") this.overwrite(edit);
    else this.create(edit);
  }

  setFull(full: boolean): Outcome {
    if (!this.smallDisk) return { outcome: "unavailable", detail: "A full disk needs the sandbox." };
    const filler = join(this.smallDisk, "filler");
    rmSync(filler, { force: true });
    const { bavail, bsize } = statfsSync(this.smallDisk);
    try {
      if (full) writeFileSync(filler, Buffer.alloc(bavail * bsize), { flag: "wx" });
    } catch (error) {
      // The server has taken some of the room meanwhile, so the disk is full all the same.
      if (systemCodeOf(error) !== "ENOSPC") throw error;
    }
    return OK;
  }

  /** The file's name may have a `*`, but it must match exactly one file. */
  private overwrite({ path, text }: Extract<FileEdit, { kind: "damage" }>): void {
    const folder = dirname(this.place(path));
    const pattern = new RegExp(`^${basename(path).replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
    const matches = readdirSync(folder).filter((name) => pattern.test(name));
    const file = join(folder, matches[0] ?? "");
    const isOnePlainFile = matches.length === 1 && hasNoLinks(file) && lstatSync(file).isFile();
    if (!isOnePlainFile) throw new Error(`${path} is not one plain file`);
    writeFileSync(file, text);
  }

  /** The flag `wx` refuses a name that is taken, even by a link. */
  private create({ path, text, from = 0, count = 1 }: Exclude<FileEdit, { kind: "damage" }>): void {
    makeFolder(dirname(this.place(path)));
    for (let index = from; index < from + count; index += 1) {
      const values = { ...this.values, data: this.data(), n: String(index).padStart(5, "0") };
      writeFileSync(this.place(path.replaceAll("{{n}}", values.n)), fill(text, values), { flag: "wx" });
    }
  }

  /** Where a scenario's path is on this machine. The format of an action allows no `..` in such a path. */
  private place(path: string): string {
    const asCandidateSees = fill(path, { ...this.values, data: this.data() });
    const withinStorage = relative(this.values.storage ?? "", asCandidateSees);
    return join(realpathSync(this.root), withinStorage);
  }
}
