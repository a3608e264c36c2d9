import { randomInt } from 'node:crypto';
import getPort from 'get-port';

const PORTS_A_WORKER = 500;
/** Below the ports of `billet dev`, and those that the kernel gives to outgoing connections. */
const first = 10_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 20) * PORTS_A_WORKER;
let turn = randomInt(PORTS_A_WORKER);

function* inTurn() {
  for (let tries = 0; tries < PORTS_A_WORKER; tries++) yield first + (turn++ % PORTS_A_WORKER);
}

/** A port looks free while its operator is stopped, so each worker has its own, and hands them out in turn. */
export function freePort() {
  return getPort({ host: '127.0.0.1', port: inTurn() });
}
