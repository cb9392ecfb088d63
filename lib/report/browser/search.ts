import type { Child } from './markup.js';

function textOf(child: Child): string {
  if (typeof child === 'string') return ` ${child}`;
  if (!child || child instanceof Node) return '';
  let text = '';
  for (const each of 'tag' in child ? child.children : child) text += textOf(each);
  return text;
}

/** Taken from what is shown, so a search finds all that a reader can see and nothing else. */
function searchable(content: Child): string {
  const text = textOf(content);
  // "dns" must find CoreDNS.
  const innerWords = text.match(/(?<=[a-z])[A-Z]+[a-z]*/g) ?? [];
  return `${text} ${innerWords.join(' ')}`.toLowerCase();
}

/** A term starts where a word does, so "low" does not find "Allow". Any punctuation in it stands for any other. */
function patternsOf(search: string): RegExp[] {
  return search
    .toLowerCase()
    .split(/\s+/)
    .flatMap((term) => term.match(/[\p{L}\p{N}]+/gu)?.join('[^\\p{L}\\p{N}]+') ?? [])
    .map((words) => new RegExp(`(?<![\\p{L}\\p{N}])${words}`, 'u'));
}

/** Gives the items that hold every term. Each menu's counts ask again, so the last answer is kept. */
export function searchIn<Item>(
  items: readonly Item[],
  shown: (item: Item) => Child,
): (search: string) => readonly Item[] {
  const texts: string[] = [];
  let last = { search: '', found: items };
  return (search) => {
    if (search === last.search) return last.found;
    const patterns = patternsOf(search);
    const found = items.filter((item, index) =>
      patterns.every((pattern) => {
        texts[index] ??= searchable(shown(item));
        return pattern.test(texts[index]);
      }),
    );
    last = { search, found };
    return found;
  };
}
