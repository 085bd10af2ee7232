/** All that the page shows follows from its address, so that Back and a pasted link always work. */

export interface Address {
  /** A scenario's id or a rule's. Empty at first. */
  readonly id: string;
  /** What is searched for. */
  readonly query: string;
}

export function currentAddress(): Address {
  const [id = "", parameters] = location.hash.slice(1).split("?");
  return { id: id.replace(/%2F/gi, "/"), query: new URLSearchParams(parameters).get("q") ?? "" };
}

export function hashOf({ id, query }: Address): string {
  return query ? `#${id}?${new URLSearchParams({ q: query })}` : `#${id}`;
}
