import { plain } from "../text.ts";

export type Child = Node | string | undefined;

/** Every string becomes a text node, with its control characters shown. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) {
    if (typeof child === "string") element.append(plain(child));
    else if (child) element.append(child);
  }
  return element;
}

export function lines(text: string): HTMLPreElement {
  const element = make("pre");
  element.textContent = text.split("\n").map(plain).join("\n");
  element.tabIndex = 0;
  return element;
}

/** The address after `#` is a scenario's id, or a rule's. */
export function link(id: string, className: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(make("a", className, ...children), { href: `#${id}` });
}

export const MARKS = { pass: "✓", fail: "✗", blocked: "?" } as const;

export function button(text: string, press: () => void): HTMLButtonElement {
  const element = make("button", "", text);
  element.addEventListener("click", press);
  return element;
}
