/** One scenario's entries, with a lane for each party. Only the rows in view exist, so its length does not matter. */
import { CONTROLLER, PROVIDER, REST, type Row } from "../page-data.ts";
import { brief } from "../text.ts";
import { lines, make } from "./dom.ts";

/** In pixels, as in the style sheet. */
const ROW = 24;

function pretty(body: string): string {
  try {
    JSON.parse(body);
  } catch {
    if (!/^(\{"|\[[{"]).* more in the evidence\)$/s.test(body)) return body;
  }
  // Printing the parsed value would hide a doubled key and round a long number, so the text itself is laid out.
  let depth = 0;
  return body.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g, (token) => {
    depth += Number(token === "{" || token === "[") - Number(token === "}" || token === "]");
    const indent = `\n${"  ".repeat(Math.max(Math.min(depth, 20), 0))}`;
    if (token === "{" || token === "[" || token === ",") return token + indent;
    return token === "}" || token === "]" ? indent + token : token === ":" ? ": " : token;
  });
}

export class Timeline {
  readonly list = make("div", "rows");
  readonly detail = make("div", "detail");
  private readonly heads = make("div", "lanes");
  private readonly sheet = make("div", "sheet");
  readonly element = make("div", "timeline", make("div", "track", this.heads, this.list), this.detail);
  private rows: readonly Row[] = [];
  private lanes: string[] = [];
  private cited: readonly number[] = [];
  private at = 0;

  constructor() {
    Object.assign(this.list, { tabIndex: 0, role: "listbox", ariaLabel: "Timeline" }).append(this.sheet);
    this.list.addEventListener("scroll", () => this.draw());
    this.list.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(this.list);
  }

  /** `all` gives the lanes, so that a search does not move them. */
  show(all: readonly Row[], rows: readonly Row[], cited: readonly number[]): void {
    this.lanes = [...new Set([REST, ...all.map(({ lane }) => lane)])].filter(
      (lane) => lane !== PROVIDER && lane !== CONTROLLER,
    );
    this.lanes.push(PROVIDER, CONTROLLER);
    [this.rows, this.cited] = [rows, cited];
    this.heads.replaceChildren(...this.lanes.map((lane) => make("span", this.hue(lane), make("b", "", lane))));
    this.element.style.setProperty("--lanes", String(this.lanes.length));
    this.sheet.style.height = `${rows.length * ROW}px`;
    this.jump(cited[0] ?? -1);
  }

  jump(seq: number): void {
    const index = this.rows.findIndex((row) => row.seq === seq);
    this.list.scrollTop = index * ROW - this.list.clientHeight / 3;
    this.select(index);
  }

  private hue(lane: string): string {
    return lane.startsWith("ws ") ? `socket-${this.lanes.indexOf(lane) % 2}` : lane.toLowerCase();
  }

  private press(event: KeyboardEvent): void {
    const page = Math.floor(this.list.clientHeight / ROW);
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const seq = this.rows[this.at]?.seq ?? -1;
    if (event.key in moves) this.select(this.at + moves[event.key as keyof typeof moves]);
    else if (event.key === "n" && !event.ctrlKey && !event.metaKey)
      this.jump(this.cited.find((each) => each > seq) ?? this.cited[0] ?? seq);
    else return;
    event.preventDefault();
  }

  private select(index: number): void {
    const { list, rows } = this;
    this.at = Math.max(Math.min(index, rows.length - 1), 0);
    list.scrollTop = Math.max(Math.min(list.scrollTop, this.at * ROW), (this.at + 1) * ROW - list.clientHeight);
    const row = rows[this.at];
    const title = row ? `#${row.seq} ${row.head}` : "No entries to show.";
    this.detail.replaceChildren(make("h3", "", title), lines(pretty(row?.body ?? "")));
    list.setAttribute("aria-activedescendant", `entry-${row?.seq}`);
    this.draw();
  }

  private draw(): void {
    const first = Math.max(Math.floor(this.list.scrollTop / ROW) - 10, 0);
    const shown = this.rows.slice(first, first + Math.ceil(this.list.clientHeight / ROW) + 20);
    this.sheet.replaceChildren(...shown.map((row, offset) => this.row(row, first + offset)));
  }

  private row({ seq, ms, lane, head, body, restart }: Row, index: number): HTMLElement {
    const dot = make("i", this.hue(lane));
    dot.style.setProperty("--lane", String(this.lanes.indexOf(lane)));
    const element = make(
      "div",
      `row${restart ? " restart" : ""}${this.cited.includes(seq) ? " cited" : ""}`,
      make("span", "dim", `#${seq}`),
      make("span", "dim", `${(ms / 1000).toFixed(2)} s`),
      make("span", "dots", dot),
      make("span", "said", make("b", this.hue(lane), brief(head)), ` ${brief(body.slice(0, 600))}`),
    );
    element.style.top = `${index * ROW}px`;
    element.addEventListener("click", () => this.select(index));
    return Object.assign(element, { id: `entry-${seq}`, role: "option", ariaSelected: String(index === this.at) });
  }
}
