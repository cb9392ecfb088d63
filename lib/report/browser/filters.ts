import { button, create, fill } from './dom.js';
import { type Child, el } from './markup.js';
import type { Query, View } from './route.js';
import { searchIn } from './search.js';

export interface Filter<Item> {
  /** In lower case, it is the filter's name in the address. */
  label: string;
  valuesOf(item: Item): (string | false | undefined)[];
  labelOf?(value: string): string | undefined;
  /** The order of the menu, where the alphabet's is wrong. */
  order?: readonly string[];
}

export interface Filterable<Item> {
  view: View;
  items: readonly Item[];
  filters: readonly Filter<Item>[];
  /** All that a search may match. */
  searched(item: Item): Child;
}

export interface Controls<Item> {
  element: HTMLElement;
  matching(query: Query): Item[];
  show(query: Query): void;
  /** For paper, which has no menus. Empty when nothing is filtered. */
  describe(query: Query): string;
}

function nameOf({ label }: { label: string }): string {
  return label.toLowerCase();
}

function optionsOf<Item>(filter: Filter<Item>, items: readonly Item[], chosen: string): HTMLOptionElement[] {
  const { label, valuesOf, labelOf, order = [] } = filter;
  const counts = new Map<string, number>(chosen ? [[chosen, 0]] : []);
  for (const value of items.flatMap(valuesOf)) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const option = (text: string, value: string): HTMLOptionElement =>
    Object.assign(create('option', '', text), { value, selected: value === chosen });
  const values = [...counts.keys()].sort().sort((a, b) => order.indexOf(a) - order.indexOf(b));
  return [
    option(chosen ? `Any ${nameOf(filter)}` : label, ''),
    ...values.map((value) => option(`${labelOf?.(value) ?? value} (${counts.get(value)})`, value)),
  ];
}

/** The search box and the menus. They show a query and propose the next, and keep none themselves. */
export function filterControls<Item>(
  { view, items, filters, searched }: Filterable<Item>,
  propose: (query: Query, isTyped: boolean) => void,
): Controls<Item> {
  const search = create('input', {
    type: 'search',
    placeholder: `Search ${view} ( / )`,
    'aria-label': `Search ${view}`,
  });
  const menus = filters.map((filter) => ({
    filter,
    menu: create('select', { 'aria-label': filter.label }),
    isOfUse: items.some((item) => filter.valuesOf(item).some(Boolean)),
  }));
  const status = create('span', { role: 'status' });
  const clear = button('', 'Clear filters', () => propose({}, false));
  const element = create(
    'div',
    'controls',
    search,
    menus.map(({ menu }) => menu),
    el('p', 'status', status, clear),
  );
  const found = searchIn(items, searched);

  function matching(query: Query): Item[] {
    const set = filters.filter((filter) => query[nameOf(filter)]);
    return found(query.q ?? '').filter((item) =>
      set.every((filter) => filter.valuesOf(item).includes(query[nameOf(filter)])),
    );
  }

  function describe(query: Query): string {
    const chosen = filters.flatMap((filter) => {
      const value = query[nameOf(filter)];
      return value ? `${nameOf(filter)}: ${filter.labelOf?.(value) ?? value}` : [];
    });
    return [query.q && `search: ${query.q}`, ...chosen].filter(Boolean).join(', ');
  }

  function show(query: Query): void {
    if (search.value !== (query.q ?? '')) search.value = query.q ?? '';
    for (const { filter, menu, isOfUse } of menus) {
      const chosen = query[nameOf(filter)] ?? '';
      // A count is what choosing that value would leave.
      fill(menu, optionsOf(filter, matching({ ...query, [nameOf(filter)]: '' }), chosen));
      menu.value = chosen;
      menu.hidden = !isOfUse && !chosen;
      menu.classList.toggle('set', chosen !== '');
    }
    clear.hidden = describe(query) === '';
    fill(status, !clear.hidden && `${matching(query).length} of ${items.length} ${view}`);
  }

  // A menu that kept the focus after a click would take the next `c` as "checkout" or "critical".
  let isByPointer = false;
  for (const type of ['pointerdown', 'keydown'])
    element.addEventListener(type, () => (isByPointer = type !== 'keydown'));
  for (const { menu } of menus) menu.addEventListener('change', () => isByPointer && menu.blur());
  element.addEventListener('input', ({ target }) => {
    const chosen = menus.map(({ filter, menu }) => [nameOf(filter), menu.value]);
    propose({ ...Object.fromEntries(chosen), q: search.value }, target === search);
  });
  return { element, matching, show, describe };
}
