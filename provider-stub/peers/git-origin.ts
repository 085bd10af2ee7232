/**
 * A git origin that can be cloned and fetched, also with `--depth`, and not pushed to. It speaks version 0 of git's smart
 * HTTP protocol itself, so that no text of the verifier's reaches a program or a disk.
 */
import { gunzipSync } from "node:zlib";
import type { GitCommit } from "../../evidence-schema/peers.ts";
import { type Commit, makeRepository, packOf, type Repository } from "./git-repository.ts";
import type { Respond, SiteAnswer, SiteRequest } from "./site-server.ts";

const FLUSH = "0000";
const MAX_REQUEST_BYTES = 2 ** 20;

/** A line of the protocol begins with its own length, as four hex digits. */
function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, "0")}${line}\n`;
}

function advertisement({ refs }: Repository): string {
  const [defaultBranch, head] = [...refs][0] as [string, Commit];
  const abilities = `shallow allow-reachable-sha1-in-want symref=HEAD:${defaultBranch}`;
  const lines = [`${head.id} HEAD\0${abilities}`, ...[...refs].map(([name, { id }]) => `${id} ${name}`)];
  return packet("# service=git-upload-pack") + FLUSH + lines.map(packet).join("") + FLUSH;
}

function ancestry(tips: readonly Commit[], depth: number): Set<Commit> {
  const found = new Set<Commit>();
  for (const tip of tips) {
    let commit: Commit | undefined = tip;
    for (let left = depth; commit && left > 0; left -= 1) {
      found.add(commit);
      commit = commit.parent;
    }
  }
  return found;
}

/** Tells a client that asked for a depth where its history now ends, and where it no longer does. */
function shallowUpdate(sent: ReadonlySet<Commit>, shallowAtClient: readonly string[]): string {
  const lines = [...sent].flatMap(({ id, parent }) => {
    const isEdge = parent !== undefined && !sent.has(parent);
    if (isEdge) return `shallow ${id}`;
    return shallowAtClient.includes(id) ? `unshallow ${id}` : [];
  });
  return lines.map(packet).join("") + FLUSH;
}

/** What the client has already is ignored: it gets all that it wants, once it says `done`. */
function uploadPack({ commits }: Repository, request: string): Buffer {
  const idsAfter = (word: string): string[] => request.match(new RegExp(`(?<=${word} )[0-9a-f]{40}`, "g")) ?? [];
  const wanted = idsAfter("want").map((id) => commits.get(id));
  const tips = wanted.filter((commit) => commit !== undefined);
  if (tips.length === 0 || tips.length < wanted.length) return Buffer.from(packet("ERR no such commit"));

  const depth = /deepen (\d+)/.exec(request)?.[1];
  const sent = ancestry(tips, depth ? Number(depth) : Infinity);
  const update = depth ? shallowUpdate(sent, idsAfter("shallow")) : "";
  if (request.endsWith("done\n")) return Buffer.concat([Buffer.from(update + packet("NAK")), packOf(sent)]);
  return Buffer.from(idsAfter("have").length > 0 ? update + packet("NAK") : update);
}

/** The request's packets, each on a line of its own and without its length. */
function linesOf({ headers, body }: SiteRequest): string {
  const bytes =
    headers["content-encoding"] === "gzip" ? gunzipSync(body, { maxOutputLength: MAX_REQUEST_BYTES }) : body;
  const lines: string[] = [];
  for (let at = 0; at < bytes.length; ) {
    // A flush has the length 0, and takes four bytes.
    const length = Math.max(Number.parseInt(bytes.toString("latin1", at, at + 4), 16) || 0, 4);
    if (length > 4) lines.push(`${bytes.toString("latin1", at + 4, at + length).trimEnd()}\n`);
    at += length;
  }
  return lines.join("");
}

function answerOf(type: "advertisement" | "result", body: Buffer | string): SiteAnswer {
  return { status: 200, headers: { "content-type": `application/x-git-upload-pack-${type}` }, body };
}

/** Any path below the peer's address names the repository, so a URL may end in `/owner/name.git`. */
export function gitOrigin(commits: readonly GitCommit[]): Respond {
  const repository = makeRepository(commits);
  return (request) => {
    const { path, query } = request;
    if (path.endsWith("/info/refs")) {
      return query === "service=git-upload-pack"
        ? answerOf("advertisement", advertisement(repository))
        : { status: 403 };
    }
    if (!path.endsWith("/git-upload-pack")) return { status: 404 };
    try {
      return answerOf("result", uploadPack(repository, linesOf(request)));
    } catch {
      // The body does not unpack. The answer must still come, since only an answered request is witnessed.
      return { status: 400 };
    }
  };
}
