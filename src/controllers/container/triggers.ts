import { isDeepStrictEqual } from 'node:util';
import type { Machine } from '../../api/machine.js';
import { labels } from '../../api/names.js';
import { conditionOf } from '../../api/resource.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { sibling } from '../resources.js';
import { isEdit, onCloudAccess, wakeApplicationSoon } from '../triggers.js';
import type { World } from '../world.js';
import { holdsContainers } from './departures.js';
import { hostKeyOf, lxdKeyOf } from './host.js';

/** Containers follow their host and its Cloud, and a host that is being deleted follows its containers. */
export function connectContainerTriggers(world: World): void {
  const { resources, links, wake } = world;
  const wakeContainers = (hostKey: string): void => {
    if (holdsContainers(world, hostKey)) onCloudAccess(world, lxdKeyOf(hostKey));
  };
  const wakeLeavingHost = (hostKey: string | undefined): void => {
    if (hostKey === undefined) return;
    // A made host that is gone is replaced once its last declared container is leaving.
    if (!resources.isMachineLeaving(hostKey) && resources.machineRecords.get(hostKey)?.gone === undefined) return;
    wake('machine', hostKey, { urgent: true });
    wake('instance', hostKey);
  };

  resources.machines.onChange((change) => {
    const { before, after, object } = change;
    const host = object.spec?.hostRef;
    if (host) return wakeLeavingHost(sibling(object, host.name));
    const key = keyOf(object.metadata);
    if (!after) world.clouds.forget(lxdKeyOf(key));
    if (!holdsContainers(world, key)) return;
    const madeFor = object.metadata.labels[labels.application];
    if (madeFor && before?.status.observedGeneration !== after?.status.observedGeneration)
      wakeApplicationSoon(world, sibling(object, madeFor));
    if (isEdit(change) || !isDeepStrictEqual(toldOf(before), toldOf(after))) wakeContainers(key);
  });

  resources.recordSecrets.onChange(({ before, after, object }) => {
    const key = resources.machineRecords.ownerKey(object);
    if (key === undefined) return;
    const [was, is] = [before, after].map((each) => resources.machineRecords.read(each));
    if (was?.attempt && !is?.attempt) wakeLeavingHost(hostKeyOf(sibling(object, was.attempt.cloud)));
    if (was?.ownerUid !== is?.ownerUid || was?.attempt?.ended !== is?.attempt?.ended) wakeContainers(key);
  });

  resources.clouds.onChange((change) => {
    if (!isEdit(change)) return;
    for (const { metadata } of resources.machinesOfCloud.get(keyOf(change.object.metadata)))
      wakeContainers(keyOf(metadata));
  });

  links.onEvent(({ machine, type }) => {
    if (type === 'connected') wakeContainers(machine);
  });
}

/** What containers show of their host. One that is being deleted quotes them in turn, so only its agent is news. */
function toldOf(host: Machine | undefined): unknown {
  return host && (isDeleting(host) ? host.status.agent?.state : conditionOf(host, 'Ready'));
}
