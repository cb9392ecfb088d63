// What the views show, as plain data. A search can read all of a fleet's, where drawing it would take seconds.

export interface Markup {
  tag: keyof HTMLElementTagNameMap;
  attributes: Record<string, string>;
  children: readonly Child[];
  /** A list that is drawn a page at a time. */
  isPaged?: true;
}

/** A string is always text. */
export type Child = Markup | Node | string | false | undefined | readonly Child[];

export function el(tag: Markup['tag'], classOrAttributes: string | Markup['attributes'], ...children: Child[]): Markup {
  const attributes = typeof classOrAttributes === 'string' ? { class: classOrAttributes } : classOrAttributes;
  return { tag, attributes, children };
}

/** A browser breaks lines at hyphens, which tears ids and flags apart. These words wrap whole if they can. */
export function unbroken(text: string): Child {
  return text.split(/(?<![^ ])([^ -]*-[^ ]*)/).map((piece, index) => (index % 2 ? el('span', 'word', piece) : piece));
}

export function badge(tone: string, label: string = tone): Markup {
  return el('span', `badge ${tone}`, label);
}

export function section(title: string, ...children: Child[]): Markup {
  return el('section', '', el('h3', '', title), children);
}

export function disclosure(summary: Child, ...children: Child[]): Markup {
  return el('details', '', el('summary', '', summary), children);
}

/** Nothing, when there are no items. */
export function listSection(title: string, className: string, items: readonly Child[]): Child {
  return items.length > 0 && section(title, { ...el('ul', className), children: items, isPaged: true });
}

export function notes(title: string, tone: string, lines: readonly string[]): Child {
  return listSection(title, `notes ${tone}`, lines);
}

/** What is copied is exactly what is shown. */
export function commandBlock(command: string): Markup {
  const lines = command.split('\n').map((line, index) => [index > 0 && new Text('\n'), unbroken(line)]);
  const copy = el('button', { type: 'button', class: 'copy', 'aria-live': 'polite' }, 'Copy');
  return el('div', 'command', el('pre', '', el('code', '', lines)), copy);
}

export function utc(time: string): string {
  return time.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC');
}
