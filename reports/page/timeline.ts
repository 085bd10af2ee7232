/** One scenario's entries, with a column for each party. Only the rows in view exist, so the number of entries does not matter. */
import { CONTROLLER, type PageData, PROVIDER, REST, type Row } from "../page-data.ts";
import { brief, withNames } from "../text.ts";
import { detailOf } from "./detail.ts";
import { make } from "./dom.ts";

/** In pixels, as in the style sheet. */
const ROW = 24;
/** More columns than this are too narrow for their names. Each row names its step too. */
const MAX_NAMED_COLUMNS = 8;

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

  /** `goTo` is asked to show an entry that a search may have hidden. */
  constructor(
    private readonly data: PageData,
    private readonly goTo: (seq: number) => void,
  ) {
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
    this.heads.hidden = this.columns.length > MAX_NAMED_COLUMNS;
    this.element.style.setProperty("--columns", String(this.columns.length));
    this.sheet.style.height = `${rows.length * ROW}px`;
    this.jump(cited[0] ?? -1);
  }

  has(seq: number): boolean {
    return this.rows.some((row) => row.seq === seq);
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
      this.goTo(this.cited.find((each) => each > seq) ?? this.cited[0] ?? seq);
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
    this.detail.replaceChildren(...detailOf(row, this.data));
    list.setAttribute("aria-activedescendant", `entry-${row?.seq}`);
    this.draw();
  }

  private draw(): void {
    const first = Math.max(Math.floor(this.list.scrollTop / ROW) - 10, 0);
    const shown = this.rows.slice(first, first + Math.ceil(this.list.clientHeight / ROW) + 20);
    this.sheet.replaceChildren(...shown.map((row, offset) => this.row(row, first + offset)));
  }

  private row({ seq, ms, column, head, body, restart }: Row, index: number): HTMLElement {
    const shortened = (text: string): string => brief(withNames(text, this.data.names));
    const dot = make("i", this.colourClass(column));
    dot.style.setProperty("--column", String(this.columns.indexOf(column)));
    const element = make(
      "div",
      `row${restart ? " restart" : ""}${this.cited.includes(seq) ? " cited" : ""}`,
      make("span", "dim", `#${seq}`),
      make("span", "dim time", `${(ms / 1000).toFixed(2)} s`),
      make("span", "dots", dot),
      make("span", "said", make("b", this.colourClass(column), shortened(head)), ` ${shortened(body.slice(0, 600))}`),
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
