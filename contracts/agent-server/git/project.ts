/** Shell lines that make git repositories. */

/** A fixed author and fixed times give each commit the same id in every run. */
export const GIT_PRELUDE: readonly string[] = [
  // A conversation's workspace begins as a repository, which would enclose all the others.
  "rm -rf .git",
  "export GIT_AUTHOR_NAME='Åsa Tester' GIT_AUTHOR_EMAIL=author@example.invalid",
  "export GIT_COMMITTER_NAME=Committer GIT_COMMITTER_EMAIL=committer@example.invalid",
  "export GIT_AUTHOR_DATE=2020-01-02T03:04:05+02:00 GIT_COMMITTER_DATE=2021-01-01T00:00:00+01:00",
  'commit() { git add -A; git commit -q --allow-empty --allow-empty-message -m "$1"; }',
];

/** Makes a repository at this path, and runs the lines in it. */
export function repository(path: string, ...lines: string[]): string {
  return ["(", `git init -q --template= -b main --object-format=sha1 ${path}`, `cd ${path}`, ...lines, ")"].join("\n");
}

/** Clones the repository `origin` to this path, and runs the lines in the clone. */
export function clone(origin: string, path: string, ...lines: string[]): string {
  return ["(", `git clone -q ${origin} ${path}`, `cd ${path}`, ...lines, ")"].join("\n");
}

/** Three commits, and work of each kind that is not committed. */
export const PROJECT: string = repository(
  "project",
  "mkdir sub",
  "echo '*.log' > .gitignore",
  "printf kept > kept.txt; printf 'one\\ntwo' > edited.txt; printf gone > removed.txt",
  "printf 'moves along' > old.txt; printf inner > sub/inner.txt",
  "commit First",
  "printf '  one\\nthree' > edited.txt; rm removed.txt; printf added > added.txt",
  "commit 'Second: naïve 東京\n\nWith a body.'",
  "git mv old.txt new.txt",
  "commit Third",
  "printf '  one\\n\\tföur ' > edited.txt; rm kept.txt; printf changed > sub/inner.txt",
  "printf staged > staged.txt; git add staged.txt",
  "printf loose > 'un tracked.txt'; printf noise > ignored.log",
);

export const FIRST = "000563b7a1240b59558cf535f6b18845bca3a286";
export const SECOND = "52ebb57eb16dc79580b8884a14a3d5a64503082e";
export const THIRD = "0cc5f88db48bc5916033a1425854022143e490d9";
