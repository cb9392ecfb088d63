// The browser's script imports this too, so it uses nothing of Node.
const MAX_NAMED = 3;

export function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few, and how many there are besides. */
export function firstOf(items: readonly string[], limit: number, total: number = items.length): string {
  const shown = items.slice(0, limit);
  return `${shown.join(', ')}${total > shown.length ? ` and ${total - shown.length} more` : ''}`;
}

/** `a, b and c`, or `a, b, c and 4 more`. */
export function nameSome(items: Iterable<string>): string {
  const all = [...new Set(items)];
  const words = all.length > MAX_NAMED + 1 ? [...all.slice(0, MAX_NAMED), `${all.length - MAX_NAMED} more`] : all;
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : words.join('');
}
