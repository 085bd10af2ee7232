/** What people do on GitHub, done to a real repository: pull requests, their merges and the merge queue. */
import { folder } from "./cli.ts";
import { commit, git } from "./repositories.ts";

export function forge(root) {
  const fork = folder();
  git(fork, "clone", root, ".");
  const pulls = [];
  const main = () => git(root, "rev-parse", "main");
  const merged = (onto, head) =>
    git(
      root,
      "commit-tree",
      "-p",
      onto,
      "-p",
      head,
      "-m",
      "Merged",
      git(root, "merge-tree", "--write-tree", onto, head),
    );

  /** The commit is made in a fork, so the repository has it under refs/pull alone. */
  function push(pull, files, from = pull.head) {
    git(fork, "fetch", "origin");
    git(fork, "checkout", "--detach", from);
    const head = commit(fork, files);
    git(fork, "push", "--force", "origin", `${head}:refs/pull/${pull.number}/head`);
    return Object.assign(pull, { head, pushedAt: Date.now() });
  }

  return {
    pulls,
    push,
    open(files, more = {}) {
      const pull = {
        number: pulls.length + 1,
        login: "ada",
        association: "MEMBER",
        base: "main",
        state: "open",
        ...more,
      };
      pulls.push(push(pull, files, main()));
      return pull;
    },
    close: (...some) => {
      for (const pull of some) pull.state = "closed";
    },
    merge(pull) {
      git(root, "reset", "--hard", pull.entry ?? merged(main(), pull.head));
      if (pull.entry) git(root, "update-ref", "-d", pull.queueRef);
      Object.assign(pull, { state: "closed", mergedAt: new Date().toISOString() });
    },
    enqueue(pull, onto = main()) {
      Object.assign(pull, {
        entry: merged(onto, pull.head),
        queueRef: `refs/heads/gh-readonly-queue/main/pr-${pull.number}-${onto}`,
      });
      git(root, "update-ref", pull.queueRef, pull.entry);
      return pull.entry;
    },
    refs: (prefix) =>
      git(root, "for-each-ref", "--format=%(refname) %(objectname)")
        .split("\n")
        .map((line) => line.split(" "))
        .filter(([ref]) => ref.startsWith(`refs/${prefix}`)),
    behind: (base, head) => Number(git(root, "rev-list", "--count", `${head}..${base}`)),
  };
}
