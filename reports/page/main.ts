/** The report's script: which scenario and rule are shown, the search, and the keys. */
import type { RuleVerdict, ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import type { PageData } from "../page-data.ts";
import { about, orderedRules } from "./about.ts";
import { type Address, currentAddress, hashOf } from "./address.ts";
import { MARKS, make } from "./dom.ts";
import { Log } from "./log.ts";
import { banner, overview, tone } from "./overview.ts";
import { type Listed, listScenarios, Search, withoutPolls } from "./scenarios.ts";
import { Timeline } from "./timeline.ts";

const KEYS =
  "Keys: j and k for the next and the previous scenario, and / to search. In the timeline: ↑ ↓, Page Up, Page Down, Home, End, and n for the next entry that the rule cites.";

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
const all = listScenarios(data);
const timeline = new Timeline(data, jump);
const log = new Log(data.log);
const searchBox = Object.assign(make("input"), { type: "search", placeholder: "Search (/)", ariaLabel: "Search" });
const pollsBox = Object.assign(make("input"), { type: "checkbox" });
const menu = make("ul");
const panel = make("div", "about");
const footer = make("p", "dim", make("label", "", pollsBox, " Show every round of a poll. "), KEYS);
const main = make("main", "", make("nav", "", searchBox, menu), make("article", "", panel, timeline.element, footer));

/** The scenarios in the menu, and the one among them that is shown. */
let listed: readonly Listed[] = [];
let shown: Listed | undefined;

function menuItem({ scenario, rows }: Listed, search: Search): HTMLElement {
  const [worst] = orderedRules(scenario);
  const isFailing = worst?.result === "fail";
  const mark = make("b", isFailing ? tone(worst) : scenario.result, isFailing ? MARKS.fail : MARKS[scenario.result]);
  const hits = search.query && String(search.rowsAmong(rows).length || "");
  const item = make("a", "", mark, ` ${scenario.id} `, make("span", "dim", hits));
  const href = hashOf({ id: scenario.id, query: search.query });
  return make("li", "", Object.assign(item, { href, ariaCurrent: String(scenario === shown?.scenario) }));
}

function showNotice(notice: string, search?: Search): void {
  panel.replaceChildren(make("h2", "", notice));
  const rows = all.length > 0 ? [] : (search?.rowsAmong(data.rows) ?? []);
  timeline.show(rows, rows, []);
}

function chosenRule(scenario: ScenarioVerdict, id: string, search: Search): RuleVerdict | undefined {
  const rules = orderedRules(scenario);
  const found = search.query ? search.ruleAmong(rules) : undefined;
  return rules.find((rule) => rule.id === id) ?? found ?? rules[0];
}

function showScenario({ scenario, rows }: Listed, id: string, search: Search): void {
  const rule = chosenRule(scenario, id, search);
  const cited = rule?.entries ?? [];
  panel.replaceChildren(...about(data, scenario, rule, jump));
  const found = search.query ? search.rowsAmong(rows) : [];
  const unsearched = pollsBox.checked ? rows : withoutPolls(rows, cited);
  timeline.show(rows, found.length > 0 ? found : unsearched, cited);
}

function isKnown(id: string): boolean {
  return id === "" || all.some(({ scenario }) => scenario.id === id || scenario.rules.some((rule) => rule.id === id));
}

function show(): void {
  const { id, query } = currentAddress();
  const search = new Search(query);
  if (searchBox.value !== query) searchBox.value = query;
  listed = query ? all.filter((each) => search.finds(each)) : all;
  const named = listed.find(({ scenario }) => scenario.id === id.split("/")[0]);
  shown = isKnown(id) ? (named ?? listed[0]) : undefined;
  menu.replaceChildren(...listed.map((each) => menuItem(each, search)));
  const matchesInLog = log.show(search);

  if (shown) showScenario(shown, id, search);
  else if (all.length === 0) showNotice("No scenario was judged. This is the whole record.", search);
  else if (!isKnown(id)) showNotice(`This run has no scenario or rule ${id}.`);
  else showNotice(matchesInLog > 0 ? "Only the log matches. It is at the end of the page." : "Nothing matches.");
  if (matchesInLog > 0 && !shown) log.element.open = true;
}

function go(address: Address, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", hashOf(address));
  show();
}

/** An entry that the search hides ends the search. */
function jump(seq: number): void {
  if (!timeline.has(seq) && shown) {
    const { id, query } = currentAddress();
    go({ id: chosenRule(shown.scenario, id, new Search(query))?.id ?? id, query: "" });
  }
  timeline.jump(seq);
  timeline.list.focus();
}

/** A search is one step of the history, however many keys it takes. The address names the scenario that it shows. */
function searchAnew(): void {
  const before = currentAddress();
  const query = searchBox.value;
  go(
    { id: isKnown(before.id) ? (before.id.split("/")[0] ?? "") : "", query },
    before.query ? "replaceState" : "pushState",
  );
  if (shown) history.replaceState(null, "", hashOf({ id: shown.scenario.id, query }));
}

function bringIntoView(): void {
  timeline.list.focus({ preventScroll: true });
  menu.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  main.scrollIntoView();
}

function showAddress(): void {
  show();
  if (location.hash) bringIntoView();
}

function moveInMenu(by: number): void {
  const next = listed[(shown ? listed.indexOf(shown) : -1) + by];
  if (!next) return;
  go({ id: next.scenario.id, query: currentAddress().query });
  bringIntoView();
}

const SHORTCUTS = new Map([
  ["/", () => searchBox.select()],
  ["j", () => moveInMenu(1)],
  ["k", () => moveInMenu(-1)],
]);

document.body.classList.add(`run-${data.verdict.result}`);
document.body.append(banner(data), overview(data), main, log.element);
searchBox.addEventListener("input", searchAnew);
searchBox.addEventListener("keydown", ({ key }) => {
  if (key === "Enter") timeline.list.focus();
});
pollsBox.addEventListener("change", show);
document.addEventListener("keydown", (event) => {
  const shortcut = SHORTCUTS.get(event.key);
  if (!shortcut || event.target === searchBox || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
});
// A link to the address that is shown already causes no `hashchange`.
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement && target.hash === location.hash) showAddress();
});
addEventListener("hashchange", showAddress);
showAddress();
