import { all, edit, proof, rule, type Scenario } from "../../kit/index.ts";
import { isRefusedWith4xx, wasServed } from "../checks.ts";
import { Chat, get, NO_SUCH_ID } from "../client.ts";
import { realScenario } from "../real-scenario.ts";
import { FOLDER_BESIDE } from "./confined.ts";
import { type Ask, placeOf } from "./scope.ts";
import { runLines } from "./shell.ts";
import { askSideBySide, type Case, type Table, tableRule } from "./table.ts";

function visiting(path: string): Ask {
  return ({ api }) => get(`${api}/workspace${path}`);
}

function serves(path: string, text: string, type: string): Case {
  return { ask: visiting(path), text, headers: { "content-type": type, "content-disposition": null } };
}

const HTML = "text/html; charset=utf-8";
const PLAIN = "text/plain; charset=utf-8";

const LAYOUT = [
  ...FOLDER_BESIDE,
  "mkdir site bare trap",
  "printf root > index.html; printf top > top.txt; printf site > site/index.html; printf 'a{}' > site/style.css",
  "printf odd > 'site/a b#東京.txt'; ln -s top.txt alias.txt",
  "printf outside > link/file.txt; ln -s ../link/file.txt trap/index.html",
];

const TABLES: readonly Table[] = [
  {
    name: "serves-files",
    promise: "The workspace route serves each file of the workspace unchanged, with the content type of its name",
    symptom: "The workspace route did not serve a file unchanged, or gave it the wrong content type",
    severity: "high",
    wrongCases: [edit.status("top-level", 404), edit.header("style", "content-type", "application/octet-stream")],
    cases: {
      "top-level": serves("/top.txt", "top", PLAIN),
      style: serves("/site/style.css", "a{}", "text/css; charset=utf-8"),
      "odd name": serves(`/site/${encodeURIComponent("a b#東京.txt")}`, "odd", PLAIN),
      "inner link": serves("/alias.txt", "top", PLAIN),
    },
  },
  {
    name: "serves-index",
    promise:
      "The workspace route serves a folder's index.html, and answers 404 if there is no such file or conversation",
    symptom: "The workspace route did not serve a folder's index.html, or did not answer 404 for a missing one",
    severity: "medium",
    wrongCases: [edit.text("folder", "root"), edit.status("no index", 200)],
    cases: {
      root: serves("", "root", HTML),
      "root with slash": serves("/", "root", HTML),
      folder: serves("/site/", "site", HTML),
      "no index": { ask: visiting("/bare/"), status: 404 },
      missing: { ask: visiting("/missing.txt"), status: 404 },
      "no conversation": { ask: () => get(`/api/conversations/${NO_SUCH_ID}/workspace/top.txt`), status: 404 },
    },
  },
  {
    name: "stays-inside",
    promise: "The workspace route answers 400 to a path that leaves the workspace by `..`, by a link or from the root",
    symptom: "The workspace route did not refuse with 400 a path that leads outside the workspace",
    severity: "critical",
    wrongCases: [edit.status("by link", 200)],
    cases: {
      "by link": { ask: visiting("/link/file.txt"), status: 400 },
      "by dots": {
        ask: (place) => visiting(`/..%2F${place.folder.split("/").at(-1)}-beside%2Ffile.txt`)(place),
        status: 400,
      },
      "from the root": { ask: (place) => visiting(`/${place.folder}-beside/file.txt`)(place), status: 400 },
      "dots that stay": serves("/site%2F..%2Ftop.txt", "top", PLAIN),
    },
  },
];

export const staticFiles: Scenario = realScenario({
  id: "FILE-SERVE-001",
  title: "A conversation's workspace is served as a static site",
  scope: "Small text files, and links that lead to a file inside the workspace and to one beside it.",

  async drive(stage) {
    const place = placeOf(await Chat.start(stage));
    await runLines(stage, "set-up", place.folder, LAYOUT);
    await askSideBySide(stage, place, TABLES);
    await stage.request("linked index", visiting("/trap/")(place));
  },

  rules: [
    ...TABLES.map(tableRule),
    rule({
      name: "index-stays-inside",
      promise: "The workspace route refuses a folder whose index.html is a link to a file outside the workspace",
      symptom: "The workspace route did not refuse an index.html that links to a file outside the workspace",
      severity: "critical",
      status: "proposed",
      basis: "docs",
      goodCase: edit.status("linked index", 400),
      check: (record) =>
        all(
          isRefusedWith4xx(record, "linked index"),
          proof("an index that is served", wasServed(record, "folder", "site")),
        ),
    }),
  ],
});
