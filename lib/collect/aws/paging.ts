import { ReadError } from '../failures.js';

const MAX_PAGES = 2000;
/** EC2 takes 200 filter values in a request; the rest is room for a second filter. */
const MAX_FILTER_VALUES = 190;

interface Paged {
  NextToken?: string;
  nextToken?: string;
  Marker?: string;
  NextMarker?: string;
}

function refuse(error: ReadError): never {
  throw error;
}

/**
 * The pages of an SDK paginator, which by itself would follow a token that repeats or never ends. A listing that is cut
 * short is an error, unless `onCut` takes it.
 */
export async function* pagesOf<Page extends Paged>(
  paginator: AsyncIterable<Page>,
  maxPages: number = MAX_PAGES,
  onCut: (why: ReadError) => void = refuse,
): AsyncGenerator<Page> {
  const seen = new Set<string>();
  for await (const page of paginator) {
    yield page;
    const token = page.NextToken || page.nextToken || page.Marker || page.NextMarker;
    if (!token) return;
    if (seen.has(token)) return onCut(new ReadError('RepeatedToken', 'the service repeated a page token; run again'));
    seen.add(token);
    if (seen.size >= maxPages) return onCut(new ReadError('TooManyPages', `stopped at the limit of ${maxPages} pages`));
  }
}

/** A whole listing, or an error. */
export async function allOf<Page extends Paged, Item>(
  paginator: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pagesOf(paginator)) items.push(...(itemsOf(page) ?? []));
  return items;
}

export interface Filter {
  Name: string;
  Values: string[];
}

/** One filter for each request that `values` needs. No values give no request, since an empty filter matches everything. */
export function filtersFor(name: string, values: Iterable<string | undefined>): Filter[] {
  const all = distinct(values);
  return Array.from({ length: Math.ceil(all.length / MAX_FILTER_VALUES) }, (_, index) => ({
    Name: name,
    Values: all.slice(index * MAX_FILTER_VALUES, (index + 1) * MAX_FILTER_VALUES),
  }));
}

export function distinct(values: Iterable<string | undefined>): string[] {
  return [...new Set(values)].filter((value): value is string => Boolean(value));
}
