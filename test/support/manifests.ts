import { API_VERSION } from '../../src/api/names.js';

const manifest = (kind: string, name: string, spec: object) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name },
  spec,
});

export const cloud = (spec: object = {}, name = 'default') => manifest('Cloud', name, { local: {}, ...spec });
export const machine = (name: string, spec: object = {}) => manifest('Machine', name, spec);
export const application = (name: string, spec: object = {}) =>
  manifest('Application', name, { charmRef: { name: 'test' }, ...spec });
export const charmFrom = (spec: object, name = 'test') => manifest('Charm', name, spec);
export const secret = (name: string, stringData: object) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData,
});

/** `replicas` units, all on the Machine `name`. */
export const placedOn = (name: string, replicas = 1) => ({
  replicas,
  placement: Array.from({ length: replicas }, () => ({ machine: name })),
});

export const CONFIG_YAML = 'options:\n  greeting: {type: string, default: hello}\n  port: {type: int}\n';

/**
 * The files of a charm that appends "<unit> <hook>" to `hookLog` as each hook begins, then runs the shell code given
 * for that hook. `start` sets the status to active unless it is given other code.
 */
export function charmFiles(hookLog: string, hooks: Record<string, string> = {}, files: Record<string, string> = {}) {
  const cases = Object.entries({ start: 'status-set active serving', ...hooks }).map(
    ([hook, code]) => `${hook})\n${code}\n;;`,
  );
  const dispatch = [
    '#!/bin/sh',
    'hook=${JUJU_DISPATCH_PATH#*/}',
    `echo "$JUJU_UNIT_NAME $hook" >>'${hookLog}'`,
    'case $hook in',
    ...cases,
    'esac',
  ];
  return {
    'metadata.yaml': 'name: test\n',
    'config.yaml': CONFIG_YAML,
    dispatch: `${dispatch.join('\n')}\n`,
    ...files,
  };
}

/** Each end is `application` or `application:endpoint`. */
export const relation = (name: string, ...ends: string[]) =>
  manifest('Relation', name, {
    endpoints: ends.map((end) => end.split(':')).map(([application, endpoint]) => ({ application, endpoint })),
  });
export const task = (name: string, spec: object) => manifest('Task', name, spec);
