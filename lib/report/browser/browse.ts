import { create, fill, isShown, pagedList } from './dom.js';
import { type Filterable, filterControls } from './filters.js';
import { type Child, el, type Markup } from './markup.js';
import { currentRoute, go, linkTo, type Query, type Route } from './route.js';

const MAX_PRINTED_IN_FULL = 100;

export interface Collection<Item> extends Filterable<Item> {
  /** The entry that is listed in place of this item and its fellows, unless a filter parts them. */
  groupOf?(item: Item): Item | undefined;
  /** Shown when there are no items at all. */
  empty: Child;
  keyOf(item: Item): string;
  row(item: Item): Markup;
  detail(item: Item): Child;
  /** What is printed after an entry, since paper has no links to follow. */
  annexesOf?(item: Item): Item[];
}

export interface Pane {
  element: HTMLElement;
  show?(route: Route): void;
  /** Opens the next entry, or with -1 the one before. */
  step?(by: number): void;
  /** All that is listed, for printing. */
  paper?(): Child;
}

/** A list with search and filters, beside the detail of the chosen item. A narrow screen shows one of the two. */
export function browse<Item>(collection: Collection<Item>): Pane {
  const { view, items, keyOf, groupOf = () => undefined } = collection;
  if (items.length === 0) return { element: create('article', 'detail alone', collection.empty) };
  const byKey = new Map(items.flatMap((item) => [item, groupOf(item) ?? item]).map((item) => [keyOf(item), item]));
  const controls = filterControls(collection, narrow);
  const list = create('nav', { class: 'list', 'aria-label': `List of ${view}` });
  const detail = create('article', 'detail');
  const element = create('div', 'split', el('div', 'side', controls.element, list), detail);
  let entries: Item[] = [];
  let rows = pagedList('rows', entries, collection.row);
  let listed: string | undefined;
  let chosen: Item | undefined;
  let lastTyped: string | undefined;

  function entriesFor(query: Query): Item[] {
    const matching = new Set(controls.matching(query));
    const parted = new Set(items.filter((item) => !matching.has(item)).map(groupOf));
    return [...new Set(Array.from(matching, (item) => (parted.has(groupOf(item)) ? item : (groupOf(item) ?? item))))];
  }

  function placeOf(item: Item | undefined, among: readonly Item[]): number {
    return item ? among.findIndex((entry) => entry === item || entry === groupOf(item)) : -1;
  }

  function narrow(query: Query, isTyped: boolean): void {
    const next = entriesFor(query);
    const item = placeOf(chosen, next) >= 0 ? chosen : next[0];
    // On a phone a key would open the item in place of the list.
    const link = linkTo(view, item && isShown(detail) ? keyOf(item) : undefined, query);
    // A search is one step for Back, however many letters it has.
    go(link, isTyped && lastTyped === location.hash ? 'replaceState' : 'pushState');
    lastTyped = isTyped ? location.hash : undefined;
  }

  function drawList(query: Query): void {
    controls.show(query);
    entries = entriesFor(query);
    // The list is one stop for Tab. Within it, arrows move.
    rows = pagedList('rows', entries, (item) => {
      const row = collection.row(item);
      return { ...row, attributes: { ...row.attributes, tabindex: '-1' } };
    });
    fill(list, rows, entries.length === 0 && el('p', 'nothing', 'Nothing matches.'));
    list.scrollTop = 0;
  }

  function rowAt(index: number): HTMLElement | null | undefined {
    return rows.reveal(index)?.querySelector('a');
  }

  function markRow(index: number): void {
    for (const row of list.querySelectorAll<HTMLElement>('[tabindex="0"]'))
      Object.assign(row, { tabIndex: -1, ariaCurrent: null });
    const row = rowAt(Math.max(index, 0));
    if (!row) return;
    Object.assign(row, { tabIndex: 0, ariaCurrent: String(index >= 0) });
    if (index >= 0 && (index > 0 || isShown(detail))) row.scrollIntoView({ block: 'nearest' });
  }

  function show({ key, query }: Route): void {
    element.classList.toggle('chosen', key !== undefined);
    const isNewList = listed !== linkTo(view);
    if (isNewList) drawList(query);
    listed = linkTo(view);
    // Back in a phone's list, the row that was open is still the place to go on from.
    if (key !== undefined) chosen = byKey.get(key);
    else if (isShown(detail) || isNewList || placeOf(chosen, entries) < 0) chosen = entries[0];
    markRow(placeOf(chosen, entries));
    const absence = key === undefined ? 'Nothing matches.' : `This report does not hold ${key}.`;
    const back = el('a', { class: 'back', href: linkTo(view) }, '← Back to the list');
    fill(detail, back, chosen ? collection.detail(chosen) : el('h2', { tabindex: '-1' }, absence));
    detail.scrollTop = 0;
  }

  function step(by: number): void {
    const index = placeOf(chosen, entries) + by;
    const next = entries[index];
    if (!next) return;
    if (isShown(detail)) go(linkTo(view, keyOf(next)));
    else {
      chosen = next;
      markRow(index);
    }
    rowAt(index)?.focus();
  }

  function paper(): Child {
    const { query } = currentRoute();
    const filters = controls.describe(query);
    // What is open is printed in full, however far down the list it is.
    const inFull = [...entries.slice(0, MAX_PRINTED_IN_FULL), ...(chosen ? [chosen] : [])].flatMap((item) => [
      item,
      ...(collection.annexesOf?.(item) ?? []),
    ]);
    const rest = entries.slice(MAX_PRINTED_IN_FULL).filter((item) => item !== chosen);
    return [
      filters &&
        el('p', 'callout neutral', `${controls.matching(query).length} of ${items.length} ${view} (${filters})`),
      Array.from(new Set(inFull), (item) => el('article', 'detail', collection.detail(item))),
      rest.length > 0 && [el('h3', '', `${rest.length} more, in brief`), rest.map(collection.row)],
    ];
  }

  return { element, show, step, paper };
}
