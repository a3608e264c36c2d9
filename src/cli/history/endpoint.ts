import { json } from 'node:stream/consumers';
import { ModelInfo } from '../../gateway/paths.js';
import { openModel } from '../open-model.js';
import { callGateway, type GatewayFlags } from './gateway.js';
import { printData } from './output.js';

export interface EndpointFlags extends GatewayFlags {
  format: 'yaml' | 'json';
}

export async function endpoint(flags: EndpointFlags): Promise<void> {
  const { address, caCertificate, response } = await callGateway(await openModel(flags), flags, '');
  const { uuid } = ModelInfo.parse(await json(response));
  await printData({ endpoint: address, uuid, cacert: caCertificate }, flags.format);
}
