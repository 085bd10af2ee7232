/**
 * Reads the attempt log through an index, so that each entry's signature is checked once and not at each reading.
 * The index is the reader's own, and has only what the reader has checked. It can be removed at any time.
 */
import { checkStretch, type LogEntry, openByOwnKey, type Stretch } from "../../evidence-schema/attempts.ts";
import type { Attempt } from "../../evidence-schema/statements.ts";
import { contentOf, IndexFolder, type IndexPage, pageInMemory } from "./index-page.ts";
import { type LogSource, lastPageOf } from "./pages.ts";
import { LogView } from "./view.ts";

export class LogReader {
  private readonly folder: IndexFolder;
  /** Every page but the log's last. */
  private readonly indexed: IndexPage[] = [];
  /** By envelope, the entries of the page that was checked last. That page is read again each time. */
  private opened = new Map<string, Attempt>();
  private reading: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly source: LogSource,
    indexFolder: string,
  ) {
    this.folder = new IndexFolder(indexFolder);
  }

  /** Readings take turns. */
  read(): Promise<LogView> {
    const view = this.reading.then(() => this.catchUp());
    this.reading = view.catch(() => {});
    return view;
  }

  private async catchUp(): Promise<LogView> {
    this.loadIndex();
    await this.dropMendedPages();
    for (;;) {
      const number = this.indexed.length;
      const page = await this.source.logPage(number);
      const before = this.indexed.at(-1)?.summary.last ?? null;
      const checked = pageInMemory(page.entries, await this.check(page.entries, before));
      // An entry that names the index's last entry vouches, through the chain, for the whole index.
      const [first] = checked.attempts((position) => position === 0);
      const followsIndex = number === 0 || first?.previous === before;
      const isLogShorter = lastPageOf(page) < number;
      if (isLogShorter) this.dropFrom(lastPageOf(page));
      else if (!followsIndex && (await this.hasChanged(number - 1))) this.dropFrom(number - 1);
      else if (number === lastPageOf(page)) return new LogView([...this.indexed, checked]);
      else this.indexed.push(this.folder.store(number, checked));
    }
  }

  /** Another process may have added pages, and anyone may have removed some. */
  private loadIndex(): void {
    const removed = this.indexed.findIndex((_, number) => !this.folder.has(number));
    if (removed >= 0) this.indexed.length = removed;
    for (;;) {
      const page = this.folder.find(this.indexed.length);
      if (!page) return;
      this.indexed.push(page);
    }
  }

  /** A restore may have mended a page that had a break. */
  private async dropMendedPages(): Promise<void> {
    for (const [number, { summary }] of this.indexed.entries()) {
      if (summary.breaks.length > 0 && (await this.hasChanged(number))) return this.dropFrom(number);
    }
  }

  private async hasChanged(number: number): Promise<boolean> {
    const { entries } = await this.source.logPage(number);
    return contentOf(entries) !== this.indexed[number]?.summary.content;
  }

  private dropFrom(first: number): void {
    for (const [offset, { summary }] of this.indexed.splice(first).entries())
      this.folder.remove(first + offset, summary);
  }

  private async check(entries: readonly LogEntry[], before: string | null): Promise<Stretch> {
    const earlier = this.opened;
    this.opened = new Map();
    return checkStretch(entries, before, async (envelope) => {
      const attempt = earlier.get(envelope) ?? (await openByOwnKey("attempt", envelope));
      this.opened.set(envelope, attempt);
      return attempt;
    });
  }
}
