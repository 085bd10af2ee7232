import { all, edit, type Finding, rule, type Scenario, shape } from "../../kit/index.ts";
import { get } from "../client.ts";
import { routeScenario } from "../real-scenario.ts";
import { type Query, reading, relative, SERVER } from "./scope.ts";
import { printedLines, runLines } from "./shell.ts";
import { askSideBySide, type Case, FOLDER, same, type Table, tableRule } from "./table.ts";

const ROUTE = "/file/search_subdirs";
const Entry = { label: "string", path: "string" } as const;
const Home = shape("home", { home: "string", favorites: [Entry], locations: [Entry] });

function page(path: string, names: readonly string[], next: string | null, more: Query = {}): Case {
  const items = names.map((name) => ({ name, path: `${FOLDER}/${path}/${name}` }));
  return { ask: reading(ROUTE, path, more), json: { items, next_page_id: next } };
}

const HUNDRED = Array.from({ length: 100 }, (_, index) => `${100 + index}`);

const TABLES: readonly Table[] = [
  {
    name: "subfolders",
    promise: "A search of subfolders lists only real folders, by name in any case, and hidden ones only on request",
    symptom: "A search of subfolders gave the wrong entries, or gave them in the wrong order",
    severity: "medium",
    wrongCases: [edit.remove("with hidden", "items.0"), edit.field("visible", "items.0.path", "apple")],
    cases: {
      visible: page("mixed", ["apple", "Berry", "c d", "東京"], null),
      "with hidden": page("mixed", [".hidden", "apple", "Berry", "c d", "東京"], null, { include_hidden: true }),
      none: page("mixed/Berry", [], null),
    },
  },
  {
    name: "pages",
    promise: "The pages of a search of subfolders have 100 folders or the given limit, and each leads on to the next",
    symptom: "A page of a search of subfolders had the wrong size, or did not lead on to the next",
    severity: "medium",
    wrongCases: [edit.field("last page", "next_page_id", "apple"), edit.remove("default page", "items.-1")],
    cases: {
      "first page": page("mixed", ["apple", "Berry"], "c d", { limit: 2 }),
      "last page": page("mixed", ["c d", "東京"], null, { limit: 2, page_id: "c d" }),
      "older cursor": page("mixed", ["Berry", "c d"], "東京", { limit: 2, page_id: "berry" }),
      "default page": page("many", HUNDRED, "200"),
    },
  },
  {
    name: "names-alike",
    promise: "Subfolders whose names differ only in case are each on one page",
    symptom: "Paging through subfolders lost or repeated one of the folders whose names differ only in case",
    severity: "medium",
    wrongCases: [edit.field("second alike", "items.0.name", "Same")],
    cases: {
      "first alike": page("alike", ["SAME", "Same"], "same", { limit: 2 }),
      "second alike": page("alike", ["same"], null, { limit: 2, page_id: "same" }),
    },
  },
  {
    name: "refusals",
    promise:
      "A search of subfolders in a missing, locked or relative folder, in a file, or with a bad limit is refused",
    symptom: "An invalid search of subfolders was not refused with the right status",
    severity: "low",
    wrongCases: [edit.status("limit 101", 500), edit.status("locked", 200)],
    cases: {
      missing: { ask: reading(ROUTE, "missing"), status: 404 },
      file: { ask: reading(ROUTE, "mixed/file"), status: 400 },
      relative: { ask: relative(reading(ROUTE, "mixed")), status: 400 },
      locked: { ask: reading(ROUTE, "locked"), status: 403 },
      "limit 0": { ask: reading(ROUTE, "mixed", { limit: 0 }), status: 422 },
      "limit 101": { ask: reading(ROUTE, "mixed", { limit: 101 }), status: 422 },
      "limit 100": page("mixed/apple", ["below"], null, { limit: 100 }),
    },
  },
];

/** The home folder is shared, so the scenario's entries there have a mark, and the rule looks only at those. */
const MARK = "browsed";

export const browsing: Scenario = routeScenario({
  id: "FILE-BROWSE-001",
  title: "A folder picker gets the home folder, and the subfolders of any folder",
  scope: "Folders beside files, links and hidden folders. The server must not run as root, since one folder is locked.",
  sandbox: true,

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, [
      "mkdir -p mixed/apple/below mixed/Berry 'mixed/c d' mixed/東京 mixed/.hidden alike/same alike/SAME alike/Same many",
      "touch mixed/file; ln -s apple mixed/link; mkdir -m 000 locked",
      "(cd many; mkdir $(seq 100 200))",
      "cd",
      `mkdir -p B-${MARK} a-${MARK} c-${MARK} .${MARK}; touch file-${MARK}; ln -sfn a-${MARK} link-${MARK}`,
      "pwd",
    ]);
    await askSideBySide(stage, place, TABLES);
    await stage.request("home", get("/api/file/home"));
    await stage.request("home with hidden", get("/api/file/home?include_hidden=true"));
    await runLines(stage, "clean-up", place.folder, ["rmdir locked", "cd", `rm -r ./*-${MARK} .${MARK}`]);
  },

  rules: [
    ...TABLES.map(tableRule),
    rule({
      name: "home",
      promise:
        "The home route gives the home folder, the root, and the folders in home by name, hidden ones on request",
      symptom: "The home route gave the wrong home folder, root or list of folders",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("home", "home", "/"), edit.field("home with hidden", "favorites", [])],
      check(record) {
        const [home] = printedLines(record, "set-up").value;
        const visible = [`a-${MARK}`, `B-${MARK}`, `c-${MARK}`];
        const lists = (label: string, names: readonly string[]): Finding => {
          const { value, at } = record.body(label, Home);
          const own = value.favorites.filter((entry) => entry.label.endsWith(MARK));
          const favorites = names.map((name) => ({ label: name, path: `${home}/${name}` }));
          const expected = { home, favorites, locations: [{ label: "/", path: "/" }] };
          return same(`the reply "${label}"`, { value: { ...value, favorites: own }, at }, expected);
        };
        return all(lists("home", visible), lists("home with hidden", [`.${MARK}`, ...visible]));
      },
    }),
  ],
});
