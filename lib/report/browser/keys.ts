import type { Pane } from './browse.js';
import { copyFix } from './copy.js';
import { create, fill, isShown } from './dom.js';
import { currentRoute, go, linkTo } from './route.js';

export const KEY_HELP = 'j / k: next and previous, c: copy the fix, /: search';

const MESSAGE_MILLISECONDS = 5000;
const ARROWS: Record<string, string> = { ArrowDown: 'j', ArrowUp: 'k' };

/** Where a key says what it did. */
export const messageBox: HTMLElement = create('p', { class: 'message', role: 'status' });
let timer: number | undefined;

function say(text: string): void {
  fill(messageBox, text);
  clearTimeout(timer);
  timer = setTimeout(() => fill(messageBox), MESSAGE_MILLISECONDS);
}

export function clearMessage(): void {
  fill(messageBox);
}

function focusSearch(): void {
  const search = document.querySelector('input');
  const { view } = currentRoute();
  if (search && view && !isShown(search)) go(linkTo(view));
  search?.focus();
}

export function focusRow(): void {
  document.querySelector<HTMLElement>('.list [tabindex="0"]')?.focus({ preventScroll: true });
}

export function handleKey(event: KeyboardEvent, pane: Pane | undefined): void {
  const { target, key, ctrlKey, metaKey, altKey } = event;
  if (target instanceof HTMLInputElement && key === 'Enter') focusRow();
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement || ctrlKey || metaKey || altKey) return;
  const actions: Record<string, () => unknown> = {
    j: () => pane?.step?.(1),
    k: () => pane?.step?.(-1),
    c: () => copyFix().then(say),
    '/': focusSearch,
  };
  const isInList = target instanceof Element && target.closest('.list');
  const action = actions[(isInList && ARROWS[key]) || key];
  if (!action) return;
  event.preventDefault();
  action();
}
