/** A repository on GitHub with many people at work. It merges and ejects by the checks, as GitHub's rules do. */
import { branchRule } from "../../dist/publisher/ruleset.js";
import { APP_ID } from "./github.ts";
import { commitFrom } from "./made-up-runs.ts";

const FAILING_SHARE = 0.1;

/** `random` gives numbers from 0 to 1. `attach` comes once there is a stand-in. */
export function busyRepository({ mergeQueue, random }) {
  const { rules } = branchRule("main", APP_ID, { mergeQueue });
  const timeOutMs = rules.at(-1).parameters.check_response_timeout_minutes * 60_000;
  const pulls = [];
  /** By commit: when it was pushed or queued, its result, and when GitHub first showed a result. */
  const commits = new Map();
  const seen = { merged: [], ejected: [] };
  let [hub, history, queue, updated] = [undefined, [], [], undefined];
  const main = () => history.at(-1).sha;
  const shown = (sha) => hub.on(sha, "assay gate").at(-1)?.conclusion;
  const any = (list) => list[Math.floor(random() * list.length)];
  const free = () => pulls.filter((pull) => pull.state === "open" && !pull.isLanding);

  function newCommit(kind) {
    const sha = commitFrom(kind, commits.size);
    commits.set(sha, { kind, at: Date.now(), result: random() < FAILING_SHARE ? "fail" : "pass" });
    return sha;
  }
  function push(pull = any(free()), kind = "push") {
    const earlier = commits.get(pull.head);
    if (earlier) earlier.isReplaced = true;
    Object.assign(pull, { head: newCommit(kind), pushedAt: Date.now() });
  }
  function open(kind) {
    const login = `author-${pulls.length % 40}`;
    pulls.push({ number: pulls.length + 1, login, association: "MEMBER", base: "main", state: "open" });
    push(pulls.at(-1), kind);
  }
  function enqueue(pull) {
    queue.push({ pull, onto: queue.at(-1)?.sha ?? main(), sha: newCommit("entry") });
  }

  let wanted = 0;
  /** Without a merge queue, an author first brings the head up to date, and the strict rule lets one land at a time. */
  function beginLandings() {
    while (wanted > 0 && !updated) {
      const pull = any(free().filter(({ head }) => (mergeQueue ? shown(head) === "success" : true)));
      if (!pull) return;
      wanted -= 1;
      pull.isLanding = true;
      if (mergeQueue) enqueue(pull);
      else {
        push(pull, "entry");
        updated = pull;
      }
    }
  }
  function merge(pull, proof, sha) {
    seen.merged.push({ ...proof, main: main() });
    history.push({ sha, message: `Merge ${pull.number}` });
    Object.assign(pull, { state: "closed", mergedAt: new Date().toISOString() });
    open("push");
  }
  function giveUp(pull, sha) {
    seen.ejected.push(commits.get(sha));
    pull.isLanding = false;
    wanted += 1;
  }

  function followChecks() {
    if (updated && shown(updated.head) === "success")
      merge(updated, { ref: updated.head, base: main() }, newCommit("merge"));
    else if (updated && shown(updated.head) === "failure") giveUp(updated, updated.head);
    if (updated && (updated.mergedAt || !updated.isLanding)) updated = undefined;

    const isOut = ({ sha }) => (shown(sha) ? shown(sha) !== "success" : Date.now() - commits.get(sha).at > timeOutMs);
    if (queue.some(isOut)) {
      const [out, ...behind] = queue.splice(queue.findIndex(isOut));
      giveUp(out.pull, out.sha);
      for (const { pull, sha } of behind) {
        commits.get(sha).isReplaced = true;
        enqueue(pull);
      }
    }
    while (queue[0] && shown(queue[0].sha) === "success") {
      const { pull, sha, onto } = queue.shift();
      merge(pull, { ref: sha, onto }, sha);
    }
    beginLandings();
  }

  return {
    ...{ pulls, commits, seen, main, shown, push, open, followChecks },
    refs: () =>
      queue.map(({ pull, onto, sha }) => [`refs/heads/gh-readonly-queue/main/pr-${pull.number}-${onto}`, sha]),
    behind: (ancestor) => (history.some(({ sha }) => sha === ancestor) ? 0 : 1),
    land() {
      wanted += 1;
      beginLandings();
    },
    attach(it) {
      ({ hub, history } = it);
      Object.assign(hub, { rules, hasLimits: true });
      hub.afterWrite = ({ name, head_sha, conclusion }) => {
        const commit = commits.get(head_sha);
        if (name !== "assay gate" || !commit) return;
        if (["success", "failure"].includes(conclusion)) commit.answeredAt ??= Date.now();
        followChecks();
      };
    },
  };
}
