/** The controls that touch the candidate's files. It may have planted links among them, so none is followed out. */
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
import { fill, redactor, type Values } from "../../evidence-schema/content.ts";
import type { FileEdit } from "../../evidence-schema/record.ts";
import { OK, type Outcome } from "./server.ts";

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
    if (opened !== place && opened !== `${place} (deleted)`) throw new Error("it moved while it was being opened");
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error("it is not a plain file");
    if (stats.size > MAX_READ_BYTES) throw new Error("it is larger than 1 MiB");
    // The file may still be growing, so no more is read than it had then.
    const bytes = Buffer.alloc(stats.size);
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

export class Storage {
  private servers = 0;

  constructor(
    private readonly root: string,
    private readonly values: Values,
    private readonly smallDisk: string | undefined,
  ) {}

  /** Gives the next server a folder of its own, so that what one scenario damaged is not in another's way. */
  renew(): void {
    this.servers += 1;
    this.makeFolder(this.place("{{data}}"));
  }

  /** That folder, as the candidate sees it. */
  data(): string {
    return `${this.values.storage}/server-${this.servers}`;
  }

  /**
   * Gives nothing only if there is no such file, since rules take that for proof that a command did not run.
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
    if (edit.kind === "damage") {
      const folder = dirname(this.place(edit.path));
      const pattern = new RegExp(`^${basename(edit.path).replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
      const files = readdirSync(folder)
        .filter((name) => pattern.test(name))
        .map((name) => join(folder, name));
      const [file = ""] = files;
      if (files.length !== 1 || !this.isPlain(file) || !lstatSync(file).isFile())
        throw new Error(`${edit.path} is not one plain file`);
      writeFileSync(file, edit.text);
      return;
    }
    const { from = 0, count = 1 } = edit;
    this.makeFolder(dirname(this.place(edit.path)));
    for (let index = from; index < from + count; index += 1) {
      const values = { ...this.values, data: this.data(), n: String(index).padStart(5, "0") };
      writeFileSync(this.place(edit.path.replaceAll("{{n}}", values.n)), fill(edit.text, values), { flag: "wx" });
    }
  }

  setFull(full: boolean): Outcome {
    if (!this.smallDisk) return { outcome: "unavailable", detail: "A full disk needs the sandbox." };
    const filler = join(this.smallDisk, "filler");
    rmSync(filler, { force: true });
    const { bavail, bsize } = statfsSync(this.smallDisk);
    if (full) writeFileSync(filler, Buffer.alloc(bavail * bsize), { flag: "wx" });
    return OK;
  }

  private place(path: string): string {
    return join(
      realpathSync(this.root),
      relative(this.values.storage ?? "", fill(path, { ...this.values, data: this.data() })),
    );
  }

  private isPlain(place: string): boolean {
    return realpathSync(place) === place;
  }

  private makeFolder(place: string): void {
    if (!existsSync(place)) this.makeFolder(dirname(place));
    if (!existsSync(place)) mkdirSync(place);
    if (!this.isPlain(place)) throw new Error("the storage has a link where a folder belongs");
  }
}
