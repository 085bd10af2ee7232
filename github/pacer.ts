/** Keeps the publisher's writes within GitHub's limits: a second apart, 80 a minute, and 500 an hour. */

/** `queue` is a check of the merge queue. `result` is any other result, or its withdrawal. `progress` only informs. */
export type Urgency = "queue" | "result" | "progress";

const HOUR_MS = 3_600_000;
const APART_MS = 1000;

/** A write is begun only while the last hour has had fewer writes than this. The rest is kept for what is more urgent. */
const WRITES_AN_HOUR: Readonly<Record<Urgency, number>> = { queue: 490, result: 400, progress: 250 };

export class Pacer {
  constructor(
    /** The times of the last hour's writes. The caller keeps them, so that a restart does not forget them. */
    private readonly memory: { writes: number[] },
    private readonly sleep: (ms: number) => Promise<unknown>,
  ) {}

  hasRoomFor(urgency: Urgency): boolean {
    return this.lastHour().length < WRITES_AN_HOUR[urgency];
  }

  /** Counts the write when it has ended, since GitHub counts it at some time between its start and its end. */
  async pace<T>(write: () => Promise<T>): Promise<T> {
    const sinceLast = Date.now() - (this.memory.writes.at(-1) ?? 0);
    if (sinceLast < APART_MS) await this.sleep(Math.min(APART_MS - sinceLast, APART_MS));
    try {
      return await write();
    } finally {
      this.memory.writes = [...this.lastHour(), Date.now()];
    }
  }

  private lastHour(): number[] {
    return this.memory.writes.filter((time) => Math.abs(Date.now() - time) <= HOUR_MS);
  }
}
