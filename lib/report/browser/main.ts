import { DATA_ELEMENT_ID, type PageData } from '../html-data.js';
import type { Pane } from './browse.js';
import { handleCopyClick } from './copy.js';
import { coverageView } from './coverage.js';
import { create, fill, isShown, showEveryPage } from './dom.js';
import { header, tab } from './header.js';
import { clearMessage, focusRow, handleKey, messageBox } from './keys.js';
import { PANES } from './panes.js';
import { currentRoute, linkTo, VIEWS, type View } from './route.js';

const data = JSON.parse(document.getElementById(DATA_ELEMENT_ID)?.textContent ?? '') as PageData;
const firstView = data.findings.length > 0 ? 'findings' : data.tone === 'clear' ? 'clusters' : 'coverage';
const tabs = new Map(VIEWS.map((view) => [view, tab(view, data)]));
const panes = new Map<View, Pane>();
const main = create('main', '');
const paper = create('div', 'paper');
/** How far each address was scrolled. A browser cannot restore that, since it tries before the list is drawn. */
const places = new Map<string, number>();
let shown: { pane: Pane; key?: string; link: string } | undefined;

function showRoute(): void {
  const route = currentRoute();
  const { view = firstView, key } = route;
  const pane = panes.get(view) ?? PANES[view](data);
  panes.set(view, pane);
  const previous = shown;
  shown = { pane, key, link: linkTo(view, key) };
  if (previous) places.set(previous.link, scrollY);
  for (const [each, link] of tabs) link.ariaCurrent = each === view ? 'page' : 'false';
  tabs.get(view)?.setAttribute('href', linkTo(view));
  clearMessage();

  const hasMoved = pane !== previous?.pane || key !== previous.key;
  if (main.firstChild !== pane.element) fill(main, pane.element);
  if (hasMoved) scrollTo(0, 0);
  pane.show?.(route);
  // Only an entry of the history that was shown before has a state.
  const place = key === undefined || history.state ? places.get(shown.link) : undefined;
  if (hasMoved && place !== undefined) scrollTo(0, place);
  history.replaceState('shown', '');
  if (previous || key !== undefined) keepFocus();
}

/** The link that was followed may be gone or hidden now, and the keyboard needs a place to go on from. */
function keepFocus(): void {
  const { activeElement, body } = document;
  if (activeElement && activeElement !== body && isShown(activeElement)) return;
  const heading = main.querySelector('h2');
  if (heading && isShown(heading)) heading.focus({ preventScroll: true });
  else focusRow();
}

/** Paper gets all that is listed, and then what the audit could not vouch for. */
function fillPaper(): void {
  fill(paper, shown?.pane.paper?.(), create('article', 'detail', coverageView(data)));
  showEveryPage(paper);
}

history.scrollRestoration = 'manual';
fill(document.body, header(data, [...tabs.values()]), main, paper, messageBox);
addEventListener('hashchange', showRoute);
addEventListener('click', handleCopyClick);
addEventListener('keydown', (event) => handleKey(event, shown?.pane));
addEventListener('beforeprint', fillPaper);
addEventListener('afterprint', () => fill(paper));
showRoute();
