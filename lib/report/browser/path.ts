import type { Hop, TracedPath } from '../../model/findings/types.js';
import { HOP_NAMES, type HopStatus, hopStatus } from '../wording.js';
import { type Child, disclosure, el } from './markup.js';

const MARKS: Record<HopStatus, string> = { allowed: '✓', blocked: '✕', unknown: '?', partly: '!', assumed: '?' };
const MAX_STOPS_ACROSS = 6;

function mark(status: HopStatus): Child {
  return el('span', { class: `mark ${status}`, role: 'img', 'aria-label': status }, MARKS[status]);
}

function stop(hop: Hop, isUnreached: boolean): Child {
  const status = hopStatus(hop);
  return el(
    'li',
    { class: `stop ${status}${isUnreached ? ' unreached' : ''}`, title: hop.detail },
    mark(status),
    el('b', '', HOP_NAMES[hop.kind], status !== 'allowed' && `: ${status}`),
    el('small', '', hop.resources.join(', ')),
  );
}

function end(label: string, isUnreached: boolean): Child {
  return el('li', `end${isUnreached ? ' unreached' : ''}`, el('span', '', label));
}

/** The line is solid as far as the packet gets. */
function track(from: string, to: string, hops: readonly Hop[]): Child {
  const block = hops.findIndex((hop) => hopStatus(hop) === 'blocked');
  return el(
    'ol',
    `track${hops.length <= MAX_STOPS_ACROSS ? ' across' : ''}`,
    end(from, false),
    hops.map((hop, index) => stop(hop, block >= 0 && index > block)),
    end(to, block >= 0),
  );
}

function hopLine(hop: Hop): Child {
  return el('li', '', mark(hopStatus(hop)), el('span', '', hop.leg === 'reply' && 'Reply: ', hop.detail));
}

/** The reply is drawn only when the request gets through, since the fault is then on the way back. */
export function pathPicture({ from, to, traffic, hops }: TracedPath): Child {
  const request = hops.filter(({ leg }) => leg === 'request');
  const reply = hops.filter(({ leg }) => leg === 'reply');
  const drawsReply =
    request.every(({ verdict }) => verdict !== 'blocked') && reply.some((hop) => hopStatus(hop) !== 'allowed');
  return el(
    'figure',
    'path',
    el('figcaption', '', `Request, ${traffic}`),
    track(from, to, request),
    drawsReply && [el('p', 'caption', 'Reply'), track('destination', 'source', reply)],
    disclosure('What each hop decided', el('ul', 'hops', hops.map(hopLine))),
  );
}
