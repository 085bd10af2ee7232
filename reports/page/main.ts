/** The report's script: which scenario and rule are shown, and the search. */
import type { RuleVerdict, ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import type { PageData, Row } from "../page-data.ts";
import { lines, link, MARKS, make } from "./dom.ts";
import { overview, tone } from "./overview.ts";
import { Timeline } from "./timeline.ts";

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");

const TONES_WORST_FIRST = ["fail", "proposed", "blocked", "pass"];

function worstTone({ rules }: ScenarioVerdict): string {
  return TONES_WORST_FIRST.find((each) => rules.some((rule) => tone(rule) === each)) ?? "pass";
}

const scenarios = TONES_WORST_FIRST.flatMap((each) =>
  data.verdict.scenarios.filter((scenario) => worstTone(scenario) === each),
);

/** For each scenario, its own rows, and the rows of no scenario that came while it was under way. */
function rowsByScenario(): Map<string, Row[]> {
  const last = new Map(data.rows.map((row) => [row.scenario, row]));
  const own = new Map<string, Row[]>();
  const underWay = new Set<Row[]>();
  for (const row of data.rows) {
    if (!row.scenario) {
      for (const rows of underWay) if (rows[0]?.place?.startsWith(row.place ?? "")) rows.push(row);
    } else {
      const rows = own.get(row.scenario) ?? [];
      own.set(row.scenario, rows);
      rows.push(row);
      if (last.get(row.scenario) === row) underWay.delete(rows);
      else underWay.add(rows);
    }
  }
  return own;
}

const rowsOf = rowsByScenario();
const timeline = new Timeline();
const search = Object.assign(make("input"), { type: "search", placeholder: "Search (/)", ariaLabel: "Search" });
const menu = make("ul");
const about = make("div", "about");
const keys = make(
  "p",
  "dim",
  "In the timeline: ↑ ↓, Page Up, Page Down, Home, End, and n for the next entry that the rule cites.",
);
const main = make("main", "", make("nav", "", search, menu), make("article", "", about, timeline.element, keys));
const log = make("details", "", make("summary", "", "The end of the log"), lines(data.log || "The log is empty."));

function comparison({
  result,
  expected = "",
  found = "",
  note,
  reason,
  entries = [],
}: RuleVerdict): HTMLElement | undefined {
  if (result === "pass") return undefined;
  if (result === "blocked") return make("p", "dim", `Not judged: ${reason}`);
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
    side("Found", lines(found), note ? make("p", "dim", note) : ""),
    side("Entries", ...jumps),
  );
}

function ruleItem(rule: RuleVerdict, chosen: boolean): HTMLElement {
  const name = `${MARKS[rule.result]} ${rule.id.split("/")[1]}${rule.status === "proposed" ? " (proposed)" : ""}`;
  return make("li", "", link(rule.id, tone(rule), name), ` ${rule.promise}`, chosen ? comparison(rule) : undefined);
}

function show(): void {
  const id = location.hash.slice(1);
  const query = search.value;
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
    const mark = make("b", worstTone(each), worstTone(each) === "proposed" ? MARKS.fail : MARKS[each.result]);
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
  const rule = rules.find((each) => each.id === id) ?? rules.find((each) => tone(each) === worstTone(scenario));
  const failing = rules.filter(({ result }) => result === "fail");
  const others = rules.filter(({ result }) => result !== "fail");
  const ordered = [...failing, ...others];
  const command = data.rerun[scenario.id];
  about.replaceChildren(
    make("h2", "", `${scenario.id}: ${title}`),
    make("p", "dim", scope),
    make("ul", "", ...ordered.map((each) => ruleItem(each, each === rule))),
    make("p", "", command && "Rerun: ", command && make("code", "command", command)),
  );
  const all = rowsOf.get(scenario.id) ?? [];
  const found = hits.get(scenario) ?? [];
  timeline.show(all, found.length > 0 ? found : all, rule?.entries ?? []);
}

function showAddress(): void {
  show();
  if (!location.hash) return;
  timeline.list.focus({ preventScroll: true });
  main.scrollIntoView();
}

document.body.append(overview(data), main, log);
search.addEventListener("input", show);
search.addEventListener("keydown", ({ key }) => {
  if (key === "Enter") timeline.list.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
// A rule's entries must not be hidden by a search, and its link must work twice.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLAnchorElement)) return;
  if (target.hash.includes("/")) search.value = "";
  if (target.hash === location.hash) showAddress();
});
addEventListener("hashchange", showAddress);
showAddress();
