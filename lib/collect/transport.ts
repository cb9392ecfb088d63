import { NodeHttpHandler } from '@smithy/node-http-handler';
import { agentOver } from './net/agent.js';
import { openSocket } from './net/socket.js';
import { createRouting, type Routing, type RoutingOptions } from './routing.js';

/** Routing that the SDK can use too. */
export interface Transport extends Routing {
  /** For SDK clients and credential providers. */
  requestHandler: NodeHttpHandler;
}

const SDK_TIMEOUTS = { socketTimeout: 30_000, requestTimeout: 60_000, throwOnRequestTimeout: true };

export function createTransport(options: RoutingOptions): Transport {
  const routing = createRouting(options);
  const httpsAgent = agentOver('https:', (address) =>
    openSocket(routing.routeTo(address), { secureContext: routing.trust() }),
  );
  return { ...routing, requestHandler: new NodeHttpHandler({ ...SDK_TIMEOUTS, httpsAgent }) };
}
