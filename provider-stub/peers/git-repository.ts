/** A git repository in memory, made of a scenario's commits. The same commits always get the same ids. */
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import type { GitCommit, GitFile } from "../../evidence-schema/peers.ts";

/** The numbers by which a pack names the types. */
const TYPES = { commit: 1, tree: 2, blob: 3 } as const;

interface GitObject {
  readonly type: keyof typeof TYPES;
  readonly content: Buffer;
}

export interface Commit {
  readonly id: string;
  readonly parent: Commit | undefined;
  /** By id: the commit itself, its trees and its files. */
  readonly objects: ReadonlyMap<string, GitObject>;
}

export interface Repository {
  /** By full name, such as `refs/heads/main`. The first is the default branch. */
  readonly refs: ReadonlyMap<string, Commit>;
  readonly commits: ReadonlyMap<string, Commit>;
}

const AUTHOR = "assay <origin@assay.invalid>";
const FIRST_COMMIT_SECONDS = 1_700_000_000;

/** Gives the object's id. */
function store(objects: Map<string, GitObject>, type: GitObject["type"], content: Buffer): string {
  const id = createHash("sha1").update(`${type} ${content.length}\0`).update(content).digest("hex");
  objects.set(id, { type, content });
  return id;
}

function modeAndText(file: GitFile): [mode: string, text: string] {
  if (typeof file === "string") return ["100644", file];
  if ("link" in file) return ["120000", file.link];
  return [file.executable ? "100755" : "100644", file.text];
}

/** Stores the tree of `folder`, which is empty or ends in a slash. `paths` include all files below it. Gives the tree's id. */
function storeTree(
  objects: Map<string, GitObject>,
  files: GitCommit["files"],
  paths: readonly string[],
  folder: string,
): string {
  const below = paths.filter((path) => path.startsWith(folder));
  // A folder's name keeps its slash here, since git sorts a folder as if its name ended in one.
  const names = new Set(below.map((path) => path.slice(folder.length).replace(/\/.*/s, "/")));
  const sorted = [...names].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  const entries = sorted.flatMap((name) => {
    if (name.endsWith("/")) {
      return [
        Buffer.from(`40000 ${name.slice(0, -1)}\0`),
        Buffer.from(storeTree(objects, files, below, folder + name), "hex"),
      ];
    }
    const [mode, text] = modeAndText(files[folder + name] as GitFile);
    return [Buffer.from(`${mode} ${name}\0`), Buffer.from(store(objects, "blob", Buffer.from(text)), "hex")];
  });
  return store(objects, "tree", Buffer.concat(entries));
}

/** A commit's parent is the last commit of its branch. A new branch begins at the commit before it in the list. */
export function makeRepository(given: readonly GitCommit[]): Repository {
  const refs = new Map<string, Commit>();
  const commits = new Map<string, Commit>();
  let previous: Commit | undefined;
  for (const [index, { files, branch = "main", tag, message = `Commit ${index + 1}` }] of given.entries()) {
    const parent = refs.get(`refs/heads/${branch}`) ?? previous;
    const objects = new Map<string, GitObject>();
    const signature = `${AUTHOR} ${FIRST_COMMIT_SECONDS + index} +0000`;
    const lines = [
      `tree ${storeTree(objects, files, Object.keys(files), "")}`,
      ...(parent ? [`parent ${parent.id}`] : []),
      `author ${signature}`,
      `committer ${signature}`,
      "",
      `${message}\n`,
    ];
    const commit = { id: store(objects, "commit", Buffer.from(lines.join("\n"))), parent, objects };
    commits.set(commit.id, commit);
    refs.set(`refs/heads/${branch}`, commit);
    if (tag) refs.set(`refs/tags/${tag}`, commit);
    previous = commit;
  }
  return { refs, commits };
}

/** The type and four bits of the size, then seven more bits of the size in each further byte. The top bit says that more follow. */
function objectHeader({ type, content }: GitObject): Buffer {
  const bytes = [(TYPES[type] << 4) | (content.length & 0x0f)];
  for (let rest = content.length >> 4; rest > 0; rest >>= 7) bytes.push(rest & 0x7f);
  return Buffer.from(bytes.map((byte, index) => (index < bytes.length - 1 ? byte | 0x80 : byte)));
}

/** A pack of version 2, with every object whole. */
export function packOf(commits: Iterable<Commit>): Buffer {
  const objects = new Map([...commits].flatMap((commit) => [...commit.objects]));
  const head = Buffer.alloc(12);
  head.write("PACK");
  head.writeUInt32BE(2, 4);
  head.writeUInt32BE(objects.size, 8);
  const entries = [...objects.values()].flatMap((object) => [objectHeader(object), deflateSync(object.content)]);
  const pack = Buffer.concat([head, ...entries]);
  return Buffer.concat([pack, createHash("sha1").update(pack).digest()]);
}
