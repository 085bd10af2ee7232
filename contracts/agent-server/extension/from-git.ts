import { all, edit, type GitCommit, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { replyHas, textIs } from "../server/replies.ts";
import { Apps, extensionScenario, MANIFEST, manifest, outputOf } from "./apps.ts";

function boardCommit(name: string, version: string): GitCommit {
  const files = {
    [`apps/board/${MANIFEST}`]: JSON.stringify(manifest(name, { version })),
    "apps/board/main.js": version,
  };
  return { files, tag: `v${version}` };
}

function commitOf(record: Observed, tag: string): string {
  return outputOf(record, `commit ${tag}`).value.slice(0, 40);
}

export const fromGit: Scenario = extensionScenario({
  id: "PLUGIN-EXTENSION-005",
  title: "An extension is installed from the tag of a git repository that the user names",
  scope: "One folder of a repository, at two tags.",

  async drive(stage) {
    const apps = new Apps(stage);
    // This makes the folder in which git runs.
    await apps.layOut({});
    const commits = [boardCommit(apps.name("board"), "1"), boardCommit(apps.name("board"), "2")];
    const source = `${(await stage.peer("origin", { kind: "git", commits })).url}/apps.git`;
    for (const ref of ["v1", "v2"]) {
      await apps.look(`commit ${ref}`, `git ls-remote ${source} ${ref}`);
      await stage.request(
        `install ${ref}`,
        apps.installation("board", { source, ref, repo_path: "apps/board", force: true }),
      );
      await apps.read(`bundle ${ref}`, "board", "/bundle");
    }
    await apps.read("revision", "board", "/backend");
    await apps.uninstall("board");
  },

  rules: [
    rule({
      name: "named-commit",
      promise:
        "An extension from git is disabled, has the files of the named tag and folder, and that commit is its revision",
      symptom: "An extension from git was not installed disabled, with the files and the commit of the named tag",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.text("bundle v1", "2"),
        edit.field("install v2", "resolved_ref", "v2"),
        edit.field("revision", "revision", "v2"),
      ],
      check(record) {
        const fromTag = (version: string): object => {
          const ref = `v${version}`;
          return {
            version,
            enabled: false,
            requested_ref: ref,
            resolved_ref: commitOf(record, ref),
            repo_path: "apps/board",
          };
        };
        return all(
          replyHas(record, "install v1", fromTag("1")),
          () => textIs(record, "bundle v1", "1"),
          () => replyHas(record, "install v2", fromTag("2")),
          () => textIs(record, "bundle v2", "2"),
          () => replyHas(record, "revision", { revision: commitOf(record, "v2") }),
        );
      },
    }),
  ],
});
