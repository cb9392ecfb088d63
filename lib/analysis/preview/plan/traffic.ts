import { parseCidr } from '../../../engine/network/address.js';
import { hasPorts } from '../../../engine/network/flow.js';
import { ALL_PORTS, type PortRange } from '../../../engine/network/ports.js';
import type { Values } from './values.js';

export const ANYWHERE = { 4: '0.0.0.0/0', 6: '::/0' } as const;

const PROTOCOL_NUMBERS = new Map(
  Object.entries({
    all: '-1',
    icmp: '1',
    ipv4: '4',
    tcp: '6',
    udp: '17',
    gre: '47',
    esp: '50',
    ah: '51',
    icmpv6: '58',
    'ipv6-icmp': '58',
    sctp: '132',
  }),
);

function protocolNumber(protocol: string): string {
  return PROTOCOL_NUMBERS.get(protocol.toLowerCase()) ?? protocol;
}

/** The same for every spelling of a block. */
export function blockKey(block: string | undefined): string {
  if (block === undefined) return '';
  const { family, first, bits } = parseCidr(block);
  return `${family}:${first}/${bits}`;
}

export function trafficKey(protocol: string, from: number = ALL_PORTS.from, to: number = ALL_PORTS.to): string {
  const number = protocolNumber(protocol);
  if (!hasPorts(number)) return number;
  return from === -1 ? trafficKey(number) : `${number} ${from}-${to}`;
}

/** What a rule applies to. What is not known yet is taken at its widest. */
export function trafficOf(
  values: Values,
  protocolKey: string,
): { protocol: string; ports?: PortRange; whyUnknown?: string } {
  const protocol = protocolNumber(values.text(protocolKey) ?? '-1');
  const keys = hasPorts(protocol) ? ['from_port', 'to_port'] : [];
  const unknown = [protocolKey, ...keys].find((key) => values.isUnknown(key));
  const ports = { from: values.number('from_port') ?? ALL_PORTS.from, to: values.number('to_port') ?? ALL_PORTS.to };
  return { protocol, ports: hasPorts(protocol) ? ports : undefined, whyUnknown: unknown && values.whyUnknown(unknown) };
}
