/** One scenario's entries, with a column for each party. Only the rows in view exist, so the number of entries does not matter. */
import { CONTROLLER, PROVIDER, REST, type Row } from "../page-data.ts";
import { brief } from "../text.ts";
import { lines, make } from "./dom.ts";

/** In pixels, as in the style sheet. */
const ROW = 24;

/** True for JSON, and for a body that begins as JSON does and was shortened for the report. */
function looksLikeJson(body: string): boolean {
  try {
    JSON.parse(body);
    return true;
  } catch {
    return /^(\{"|\[[{"]).* more in the evidence\)$/s.test(body);
  }
}

/** Printing the parsed value would hide a doubled key and round a long number, so the text itself is laid out. */
function pretty(body: string): string {
  if (!looksLikeJson(body)) return body;
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.max(Math.min(depth, 20), 0))}`;
  return body.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth += 1;
        return token + newLine();
      case "}":
      case "]":
        depth -= 1;
        return newLine() + token;
      case ",":
        return token + newLine();
      case ":":
        return ": ";
      default:
        return token;
    }
  });
}

export class Timeline {
  readonly list = make("div", "rows");
  readonly detail = make("div", "detail");
  private readonly heads = make("div", "columns");
  private readonly sheet = make("div", "sheet");
  readonly element = make("div", "timeline", make("div", "track", this.heads, this.list), this.detail);
  private rows: readonly Row[] = [];
  private columns: string[] = [];
  private cited: readonly number[] = [];
  private selected = 0;

  constructor() {
    Object.assign(this.list, { tabIndex: 0, role: "listbox", ariaLabel: "Timeline" }).append(this.sheet);
    this.list.addEventListener("scroll", () => this.draw());
    this.list.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(this.list);
  }

  /** `all` gives the columns, so that a search does not move them. */
  show(all: readonly Row[], rows: readonly Row[], cited: readonly number[]): void {
    this.columns = [...new Set([REST, ...all.map(({ column }) => column)])].filter(
      (column) => column !== PROVIDER && column !== CONTROLLER,
    );
    this.columns.push(PROVIDER, CONTROLLER);
    this.rows = rows;
    this.cited = cited;
    this.heads.replaceChildren(
      ...this.columns.map((column) => make("span", this.colourClass(column), make("b", "", column))),
    );
    this.element.style.setProperty("--columns", String(this.columns.length));
    this.sheet.style.height = `${rows.length * ROW}px`;
    this.jump(cited[0] ?? -1);
  }

  jump(seq: number): void {
    const index = this.rows.findIndex((row) => row.seq === seq);
    this.list.scrollTop = index * ROW - this.list.clientHeight / 3;
    this.select(index);
  }

  private colourClass(column: string): string {
    return /^(ws|stream) /.test(column) ? `socket-${this.columns.indexOf(column) % 2}` : column.toLowerCase();
  }

  private press(event: KeyboardEvent): void {
    const page = Math.floor(this.list.clientHeight / ROW);
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const seq = this.rows[this.selected]?.seq ?? -1;
    if (event.key in moves) this.select(this.selected + moves[event.key as keyof typeof moves]);
    else if (event.key === "n" && !event.ctrlKey && !event.metaKey)
      this.jump(this.cited.find((each) => each > seq) ?? this.cited[0] ?? seq);
    else return;
    event.preventDefault();
  }

  private select(index: number): void {
    const { list, rows } = this;
    this.selected = Math.max(Math.min(index, rows.length - 1), 0);
    list.scrollTop = Math.max(
      Math.min(list.scrollTop, this.selected * ROW),
      (this.selected + 1) * ROW - list.clientHeight,
    );
    const row = rows[this.selected];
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

  private row({ seq, ms, column, head, body, restart }: Row, index: number): HTMLElement {
    const dot = make("i", this.colourClass(column));
    dot.style.setProperty("--column", String(this.columns.indexOf(column)));
    const element = make(
      "div",
      `row${restart ? " restart" : ""}${this.cited.includes(seq) ? " cited" : ""}`,
      make("span", "dim", `#${seq}`),
      make("span", "dim", `${(ms / 1000).toFixed(2)} s`),
      make("span", "dots", dot),
      make("span", "said", make("b", this.colourClass(column), brief(head)), ` ${brief(body.slice(0, 600))}`),
    );
    element.style.top = `${index * ROW}px`;
    element.addEventListener("click", () => this.select(index));
    return Object.assign(element, {
      id: `entry-${seq}`,
      role: "option",
      ariaSelected: String(index === this.selected),
    });
  }
}
