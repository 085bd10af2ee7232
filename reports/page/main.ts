/** The report's script: which scenario and rule are shown, and the search. */
import type { RuleVerdict, ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import type { PageData, Row } from "../page-data.ts";
import { lines, link, MARKS, make } from "./dom.ts";
import { overview, tone } from "./overview.ts";
import { Timeline } from "./timeline.ts";

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
const worst = ({ rules }: ScenarioVerdict): string =>
  ["fail", "proposed", "blocked"].find((each) => rules.some((rule) => tone(rule) === each)) ?? "pass";
const scenarios = ["fail", "proposed", "blocked", "pass"].flatMap((each) =>
  data.verdict.scenarios.filter((scenario) => worst(scenario) === each),
);

/** A scenario's own rows, and those that concern all while it was under way. */
function shares(): Map<string, Row[]> {
  const last = new Map(data.rows.map((row) => [row.scenario, row]));
  const [own, open] = [new Map<string, Row[]>(), new Set<Row[]>()];
  for (const row of data.rows) {
    if (!row.scenario) {
      for (const rows of open) if (rows[0]?.place?.startsWith(row.place ?? "")) rows.push(row);
    } else {
      const rows = own.get(row.scenario) ?? [];
      own.set(row.scenario, rows);
      rows.push(row);
      if (last.get(row.scenario) === row) open.delete(rows);
      else open.add(rows);
    }
  }
  return own;
}

const rowsOf = shares();
const timeline = new Timeline();
const search = Object.assign(make("input"), { type: "search", placeholder: "Search (/)", ariaLabel: "Search" });
const [menu, about] = [make("ul"), make("div", "about")];
const keys = make(
  "p",
  "dim",
  "In the timeline: ↑ ↓, Page Up, Page Down, Home, End, and n for the next entry that the rule cites.",
);
const main = make("main", "", make("nav", "", search, menu), make("article", "", about, timeline.element, keys));
const log = make("details", "", make("summary", "", "The end of the log"), lines(data.log || "It is empty."));

function comparison({ result, expected = "", found = "", reason, entries = [] }: RuleVerdict): HTMLElement | false {
  if (result !== "fail") return result === "blocked" && make("p", "dim", `Not judged: ${reason}`);
  const jumps = entries.map((seq) => {
    const button = make("button", "", `#${seq}`);
    button.addEventListener("click", () => {
      timeline.jump(seq);
      timeline.list.focus();
    });
    return button;
  });
  const side = (title: string, ...content: (Node | string)[]): HTMLElement =>
    make("div", "", make("h3", "", title), ...content);
  return make(
    "div",
    "comparison",
    side("Expected", lines(expected)),
    side("Found", lines(found)),
    side("Entries", ...jumps),
  );
}

function ruleItem(rule: RuleVerdict, chosen: boolean): HTMLElement {
  const name = `${MARKS[rule.result]} ${rule.id.split("/")[1]}${rule.status === "proposed" ? " (proposed)" : ""}`;
  return make("li", "", link(rule.id, tone(rule), name), ` ${rule.promise}`, chosen && comparison(rule));
}

function show(): void {
  const [id, query] = [location.hash.slice(1), search.value];
  const pattern = new RegExp(query.replace(/[^\w]/g, "\\$&"), "i");
  const matching = (rows: readonly Row[] = []): readonly Row[] =>
    query
      ? rows.filter(({ seq, head, body }) => pattern.test(head) || pattern.test(body) || query === `#${seq}`)
      : rows;
  const named = ({ id: own, title, rules }: ScenarioVerdict): boolean =>
    [own, title, ...rules.flatMap((rule) => [rule.id, rule.promise])].some((text) => pattern.test(text));
  const hits = new Map(scenarios.map((each) => [each, matching(rowsOf.get(each.id))]));
  const listed = scenarios.filter((each) => named(each) || hits.get(each)?.length);
  const scenario = listed.find((each) => each.id === id.split("/")[0]) ?? listed[0];

  const items = listed.map((each) => {
    const mark = make("b", worst(each), worst(each) === "proposed" ? MARKS.fail : MARKS[each.result]);
    const item = link(
      each.id,
      "",
      mark,
      ` ${each.id} `,
      make("span", "dim", query && String(hits.get(each)?.length || "")),
    );
    return make("li", "", Object.assign(item, { ariaCurrent: String(each === scenario) }));
  });
  menu.replaceChildren(...items);
  if (!scenario) {
    about.replaceChildren(
      make("h2", "", scenarios.length > 0 ? "Nothing matches." : "No scenario was judged. This is the whole record."),
    );
    timeline.show(data.rows, scenarios.length > 0 ? [] : matching(data.rows), []);
    return;
  }
  const { rules, title, scope } = scenario;
  const rule = rules.find((each) => each.id === id) ?? rules.find((each) => tone(each) === worst(scenario));
  const ordered = rules.toSorted((a, b) => Number(a.result !== "fail") - Number(b.result !== "fail"));
  const command = data.rerun[scenario.id];
  about.replaceChildren(
    make("h2", "", `${scenario.id}: ${title}`),
    make("p", "dim", scope),
    make("ul", "", ...ordered.map((each) => ruleItem(each, each === rule))),
    make("p", "", command && "Rerun: ", command && make("code", "command", command)),
  );
  const [all = [], found = []] = [rowsOf.get(scenario.id), hits.get(scenario)];
  timeline.show(all, found.length > 0 ? found : all, rule?.entries ?? []);
}

function arrive(): void {
  show();
  if (!location.hash) return;
  timeline.list.focus({ preventScroll: true });
  main.scrollIntoView();
}

document.body.append(overview(data), main, log);
search.addEventListener("input", show);
search.addEventListener("keydown", ({ key }) => key === "Enter" && timeline.list.focus());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
// A rule's entries must not be hidden by a search, and its link must work twice.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLAnchorElement)) return;
  if (target.hash.includes("/")) search.value = "";
  if (target.hash === location.hash) arrive();
});
addEventListener("hashchange", arrive);
arrive();
