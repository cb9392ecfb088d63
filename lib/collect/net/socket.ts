import { EventEmitter, once } from 'node:events';
import type { ClientRequest } from 'node:http';
import { connect, isIP, isIPv6, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls, type SecureContext, type TLSSocket } from 'node:tls';
import { describeFailure, ReadError } from '../failures.js';
import { describeProxy, type ProxyChoice } from './proxy.js';
import { UntrustedPeerError } from './untrusted.js';

export interface Address {
  host: string;
  port: number;
}

export interface Destination extends Address {
  proxy?: ProxyChoice;
  /** What an https:// proxy's own certificate is verified against. */
  proxyTrust?(): SecureContext | undefined;
  timeoutMs: number;
}

export interface TlsSettings {
  secureContext?: SecureContext;
  /** The name to verify, when it is not the host. */
  serverName?: string;
  insecure?: boolean;
}

export function addressOf(url: URL): Address {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || (url.protocol === 'http:' ? 80 : 443)),
  };
}

function authorityOf({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Waits for one step of connecting, and closes the socket when the step fails or takes too long. */
async function reach(socket: Socket, event: string, signal: AbortSignal): Promise<void> {
  await once(
    socket.on('error', () => socket.destroy()),
    event,
    { signal },
  ).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
}

async function openTcp({ host, port }: Address, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ host, port, noDelay: true });
  await reach(socket, 'connect', signal);
  return socket;
}

/** The verdict is taken here rather than by Node, which would close the socket before its chain could be read. */
async function secure(
  plain: Socket,
  route: Omit<Destination, 'timeoutMs'>,
  settings: TlsSettings,
  signal: AbortSignal,
): Promise<TLSSocket> {
  const name = settings.serverName ?? route.host;
  const identity: ConnectionOptions = isIP(name) ? { host: name } : { host: name, servername: name };
  const socket = connectTls({
    ...identity,
    socket: plain,
    secureContext: settings.secureContext,
    rejectUnauthorized: false,
  });
  await reach(socket, 'secureConnect', signal);
  if (socket.authorized || settings.insecure) return socket;
  const refusal = new UntrustedPeerError(socket, route.host, route.proxy);
  socket.destroy();
  throw refusal;
}

async function openTunnel(
  { host, port, proxyTrust }: Destination,
  proxy: ProxyChoice,
  signal: AbortSignal,
): Promise<Socket> {
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  const authorization = proxy.authorization();
  const headers = authorization ? { 'Proxy-Authorization': authorization } : {};
  const trust = { secureContext: proxyTrust?.(), rejectUnauthorized: true };
  const agent = new HttpsProxyAgent(proxy.url, { ...trust, headers, signal, keepAlive: true, noDelay: true });
  let status = 0;
  const request = new EventEmitter().on('proxyConnect', ({ statusCode }) => {
    status = statusCode;
  });
  const tunnel = agent.connect(request as ClientRequest, { host, port, secureEndpoint: false });
  const socket = await tunnel.catch(async (error: unknown) => {
    // Node's error does not name the issuer of a proxy's own certificate, so look at it.
    const hop = addressOf(proxy.url);
    if (proxy.url.protocol === 'https:') (await secure(await openTcp(hop, signal), hop, trust, signal)).destroy();
    throw error;
  });
  if (status === 200) return socket.on('error', () => socket.destroy());
  const fix = status === 407 ? `check the user and password in ${proxy.setting}` : 'allow the host there';
  throw new ReadError('ProxyRefused', `the proxy answered HTTP ${status}; ${fix}`);
}

/** Connects, through the route's proxy if it has one. With `tls`, only a socket whose peer verified is returned. */
export async function openSocket(route: Destination, tls?: TlsSettings): Promise<Socket> {
  const limit = new AbortController();
  const { signal } = limit;
  const late = new ReadError('ETIMEDOUT', `no answer within ${route.timeoutMs / 1000} s`);
  const timer = setTimeout(() => limit.abort(), route.timeoutMs);
  try {
    const socket = await (route.proxy ? openTunnel(route, route.proxy, signal) : openTcp(route, signal));
    return tls ? await secure(socket, route, tls, signal) : socket;
  } catch (error) {
    if (error instanceof UntrustedPeerError) throw error;
    const { code, reason } = describeFailure(signal.aborted ? late : error);
    const via = route.proxy ? ` through ${describeProxy(route.proxy)}` : '';
    throw new ReadError(code, `could not connect to ${authorityOf(route)}${via}: ${reason}`);
  } finally {
    clearTimeout(timer);
  }
}
