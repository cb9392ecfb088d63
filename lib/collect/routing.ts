import { existsSync } from 'node:fs';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { bypassesProxy } from '../engine/trust/no-proxy.js';
import { certificatesIn, readCaBundle, readSettingFile } from './net/bundle.js';
import { type ProxyChoice, parseProxy } from './net/proxy.js';
import type { Address, Destination } from './net/socket.js';

/** How every connection leaves this process: through which proxy, and trusting which extra CAs. */
export interface Routing {
  /** PEM of the CAs that the user added. */
  caBundle?: string;
  /** The usual CAs and those, which are slow to load. Undefined when none was added. */
  trust(): SecureContext | undefined;
  /** A `proxy` given here wins over the environment, as a kubeconfig's does. */
  routeTo(address: Address, proxy?: ProxyChoice): Destination;
}

export interface RoutingOptions {
  caBundleFile?: string;
  env: NodeJS.ProcessEnv;
}

/** As in kubectl, the environment's proxy is never used for these, so a local tunnel to a cluster works. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;
const CONNECT_TIMEOUT_MS = 10_000;

function environmentProxy(env: NodeJS.ProcessEnv): ProxyChoice | undefined {
  const setting = env.HTTPS_PROXY ? 'HTTPS_PROXY' : 'https_proxy';
  const value = env[setting];
  return value ? parseProxy(value, setting) : undefined;
}

/** Naming any CA makes Node forget its defaults, so they are named again. */
function defaultsPlus(caBundle: string, env: NodeJS.ProcessEnv): SecureContext {
  const file = env.NODE_EXTRA_CA_CERTS;
  const extra = file && existsSync(file) ? certificatesIn(readSettingFile(file, 'NODE_EXTRA_CA_CERTS')) : '';
  return createSecureContext({ ca: [...rootCertificates, caBundle + extra], allowPartialTrustChain: true });
}

export function createRouting({ caBundleFile, env }: RoutingOptions): Routing {
  const file = caBundleFile ?? env.AWS_CA_BUNDLE;
  const caBundle = file ? readCaBundle(file, caBundleFile ? 'CA bundle' : 'AWS_CA_BUNDLE') : undefined;
  let loaded: SecureContext | undefined;
  const trust: Routing['trust'] = () => (loaded ??= caBundle ? defaultsPlus(caBundle, env) : undefined);
  const defaultProxy = environmentProxy(env);
  const noProxy = env.NO_PROXY || env.no_proxy || '';

  const routeTo = ({ host, port }: Address, proxy?: ProxyChoice): Destination => ({
    host,
    port,
    proxy: proxy ?? (LOOPBACK.test(host) || bypassesProxy(host, port, noProxy) ? undefined : defaultProxy),
    proxyTrust: trust,
    timeoutMs: CONNECT_TIMEOUT_MS,
  });
  return { caBundle, trust, routeTo };
}
