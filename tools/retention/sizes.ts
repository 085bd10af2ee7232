/** How much of the disk a state folder takes. */
import { execFile } from "node:child_process";
import { join } from "node:path";

export interface Sizes {
  readonly total: number;
  /** The bytes of a run's folder, or of a folder in it. */
  of(run: string, inner?: string): number;
}

/** `du` follows no link. It complains of files that come and go, and still gives the sum of the rest. */
export function sizesIn(home: string): Promise<Sizes> {
  const options = { cwd: home, env: { PATH: "/usr/bin:/bin" }, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    execFile("du", ["-k", "-d", "3", "."], options, (error, output) => {
      const lines = [...output.matchAll(/^(\d+)\t(.+)$/gm)];
      const bytes = new Map(lines.map(([, kibibytes, path = ""]) => [join(path), 1024 * Number(kibibytes)]));
      const total = bytes.get(".");
      if (total === undefined) reject(error);
      else resolve({ total, of: (run, inner = "") => bytes.get(join("runs", run, inner)) ?? 0 });
    });
  });
}
