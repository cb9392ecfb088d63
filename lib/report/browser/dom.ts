import { plainText } from '../../util/escape.js';
import { type Child, el, type Markup } from './markup.js';

function nodesOf(child: Child): (Node | string)[] {
  if (typeof child === 'string') return [plainText(child)];
  if (child instanceof Node) return [child];
  if (!child) return [];
  if (!('tag' in child)) return child.flatMap(nodesOf);
  const { tag, attributes, children, isPaged } = child;
  return [isPaged ? pagedList(attributes, children, (item) => item) : create(tag, attributes, children)];
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...nodesOf(children));
}

/** The only way in which the page makes elements. A string is always a text node. */
export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  classOrAttributes: string | Markup['attributes'],
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  const { attributes } = el(tag, classOrAttributes);
  for (const [name, value] of Object.entries(attributes)) if (value) element.setAttribute(name, plainText(value));
  fill(element, children);
  return element;
}

export function isShown(element: Element): boolean {
  return element.getClientRects().length > 0;
}

export function button(className: string, label: Child, onClick: () => void): HTMLButtonElement {
  const element = create('button', { type: 'button', class: className }, label);
  element.addEventListener('click', onClick);
  return element;
}

export interface PagedList extends HTMLElement {
  /** Draws as many pages as it takes to have this item. */
  reveal(index: number): Element | undefined;
}

/** Draws a long list a page at a time, so that the size of the fleet never stalls the browser. */
export function pagedList<Item>(
  attributes: string | Markup['attributes'],
  items: readonly Item[],
  draw: (item: Item) => Child,
): PagedList {
  const pageSize = 100;
  const list = create('ul', attributes);
  const more = button('more', '', () => reveal(list.children.length)?.querySelector('a')?.focus());
  function addPage(): void {
    const start = list.children.length;
    list.append(...items.slice(start, start + pageSize).map((item) => create('li', '', draw(item))));
    const left = items.length - list.children.length;
    more.textContent = `Show more (${left} left)`;
    more.hidden = left === 0;
  }
  function reveal(index: number): Element | undefined {
    while (list.children.length <= index && !more.hidden) addPage();
    return list.children[index];
  }
  addPage();
  return Object.assign(create('div', '', list, more), { reveal });
}

export function showEveryPage(parent: Element): void {
  for (const more of parent.querySelectorAll<HTMLElement>('.more')) while (!more.hidden) more.click();
}
