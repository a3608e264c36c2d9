import { annotations, labels } from '../../api/names.js';
import type { Reason } from '../../api/reasons.js';
import { conditionOf } from '../../api/resource.js';
import { applicationOf } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import type { KindName, Subject } from '../../model/causes.js';

export const SHORT_NAMES: Record<KindName, string> = {
  Application: 'bapp',
  Unit: 'bunit',
  Machine: 'bmachine',
  Cloud: 'bcloud',
  Charm: 'bcharm',
  Relation: 'brel',
  Task: 'btask',
};

export interface Advice {
  purpose: string;
  command: string;
}

/** What would help with the root cause, the last of `chain`, which `pausers` hold back. Nothing, if it only takes time. */
export function adviceFor(chain: Subject[], pausers: Subject[] = []): Advice[] {
  const root = chain.at(-1);
  if (!root) return [];
  const { metadata } = root.object;
  const kubectl = `kubectl -n ${metadata.namespace}`;
  const self = `${SHORT_NAMES[root.kind]}/${metadata.name}`;
  const edit = (purpose: string, what = self): Advice => ({ purpose, command: `${kubectl} edit ${what}` });
  const ask = (purpose: string, annotation: string, what = self): Advice => ({
    purpose,
    command: `${kubectl} annotate --overwrite ${what} ${annotation}="$(date +%s)"`,
  });
  const flag = (purpose: string, annotation: string, what = self): Advice => ({
    purpose,
    command: `${kubectl} annotate --overwrite ${what} ${annotation}=true`,
  });
  const create = (what: string): Advice => ({ purpose: `create the ${what}`, command: `${kubectl} apply -f FILE` });
  const describe = (purpose: string): Advice => ({ purpose, command: `${kubectl} describe ${self}` });

  const remove = (purpose: string): Advice => ({ purpose, command: `${kubectl} delete ${self}` });
  const replace = (purpose: string): Advice => ({
    purpose,
    command: `${flag('', annotations.forceDelete).command} && ${remove('').command}`,
  });
  const billet = (purpose: string, verb: string, args: string): Advice => ({
    purpose,
    command: `billet ${verb} -m ${metadata.namespace} ${args}`,
  });

  const cloud = `bcloud/${root.kind === 'Machine' ? root.object.spec?.cloudRef.name : metadata.name}`;
  const madeBy = root.kind === 'Machine' ? metadata.labels[labels.application] : undefined;
  const application = root.kind === 'Unit' ? `bapp/${applicationOf(root.object)}` : self;
  const deleting = chain.find(({ kind, object }) => kind !== 'Cloud' && isDeleting(object));
  const force = deleting
    ? [
        flag(
          'skip the teardown hooks',
          annotations.forceDelete,
          `${SHORT_NAMES[deleting.kind]}/${deleting.object.metadata.name}`,
        ),
      ]
    : [];

  const hurry = edit(
    'or go on regardless: raise spec.upgrade.maxUnavailable; at the number of units, all go at once',
    application,
  );
  const holdsUpUpgrade = chain.some(({ object }) =>
    conditionOf(object, 'Ready')?.message.startsWith('the upgrade waits for '),
  );
  const goOn = holdsUpUpgrade ? [hurry] : [];

  const reason = conditionOf(root.object, 'Ready')?.reason as Reason | undefined;
  switch (reason) {
    case undefined:
      return [
        {
          purpose: 'check that the operator runs, as nothing has looked at this yet',
          command: 'kubectl -n billet-system get lease',
        },
      ];
    case 'Paused': {
      const resume = (purpose: string, what: string): Advice => ({
        purpose,
        command: `${kubectl} annotate ${what} ${annotations.paused}-`,
      });
      if (pausers.length === 0) return [resume('resume the model', `namespace/${metadata.namespace}`)];
      return pausers.map(({ kind, object }) =>
        resume(`resume the ${kind}`, `${SHORT_NAMES[kind]}/${object.metadata.name}`),
      );
    }
    case 'InvalidSpec':
    case 'Unsupported':
    case 'InvalidConfig':
    case 'CharmInvalid':
      return [edit('correct it')];
    case 'CharmFetchFailed':
      return root.kind === 'Charm'
        ? [edit('correct the url, if it is wrong; billet keeps trying')]
        : [describe('see what was tried')];
    case 'CharmNotAllowed':
      return [edit('set local.allowRemoteCharms, if you trust the charm', 'bcloud')];
    case 'CharmBreaksRelation': {
      const relation = /Relation "(.+?)"/.exec(conditionOf(root.object, 'Ready')?.message ?? '')?.[1];
      return [
        { purpose: 'end the relation, and the upgrade goes ahead', command: `${kubectl} delete brel/${relation}` },
        edit('or put the old charm back, in charmRef or in the Charm', application),
      ];
    }
    case 'CloudNotFound':
    case 'CloudDeleting':
      return [create('Cloud')];
    case 'CharmNotFound':
      return [create('Charm')];
    case 'MachineNotFound':
    case 'MachineDeleting':
      return [
        create('Machine'),
        ...(root.kind === 'Application' ? [edit('or take it out of spec.placement')] : []),
        ...force,
      ];
    case 'ApplicationNotFound':
      return [create('Application'), remove(`or remove the ${root.kind.toLowerCase()}`)];
    case 'SecretNotFound':
      return [create('Secret'), edit('or take it out of secretRefs', application)];
    case 'InvalidRelation':
    case 'InvalidTask':
      return [remove('remove it, then make a corrected one')];
    case 'Breaking':
      return [flag('if a unit cannot leave it, stop waiting for its hooks', annotations.forceDelete)];
    case 'UnitNotFound':
      return [remove('remove it, unless that unit is still to come')];
    case 'TaskQueued':
    case 'TaskRunning':
      return [billet('if you do not want to wait for it, cancel it', 'cancel-task', metadata.name)];
    case 'TaskFailed':
    case 'TaskCancelled':
    case 'TaskTimedOut':
      return [billet('see what it printed', 'show-task', metadata.name), remove('it never runs again, so remove it')];
    case 'WaitingToUpgrade':
      return [billet('see which unit the upgrade has reached', 'status', application.split('/')[1] ?? ''), hurry];
    case 'CredentialsNotFound':
      return [create('Secret')];
    case 'CredentialsRefused':
      return [
        edit(
          'put working credentials in its Secret',
          root.kind === 'Cloud' && root.object.spec?.credentialsRef
            ? `secret/${root.object.spec.credentialsRef.name}`
            : cloud,
        ),
      ];
    case 'LocalDisabled':
      return [
        {
          purpose: 'restart the operator with a folder for local instances',
          command: 'billet operator --listen HOST:PORT --local-dir DIR',
        },
      ];
    case 'CannotProvision':
    case 'NoCapacity':
      return [
        edit('change the constraints', madeBy ? `bapp/${madeBy}` : self),
        ask('or try again now', annotations.retry),
      ];
    case 'QuotaExceeded':
      if (root.kind === 'Charm')
        return [
          {
            purpose: 'uploads have reached their cap, so delete those that no one needs',
            command: 'kubectl get bcharm -A',
          },
          edit('or serve this charm over HTTP, and give its url and sha256'),
        ];
      return [edit('raise the limit, here or with your cloud', cloud), ask('then try again now', annotations.retry)];
    case 'InstanceFailed':
    case 'JoinTimeout':
      return [edit('correct the boot script or the timeout', cloud), ask('or try again now', annotations.retry)];
    case 'CloudUnavailable':
    case 'Throttled':
    case 'InstanceUnknown':
      return [describe('see what was tried; billet keeps trying'), ...force];
    case 'InstanceStopped':
    case 'AgentDown':
      return [
        ask(
          'restart the instance',
          annotations.retry,
          root.kind === 'Unit' ? `bmachine/${root.object.spec?.machineRef.name}` : self,
        ),
        ...force,
      ];
    case 'InstanceGone':
    case 'RecordMissing':
    case 'RecordUnusable':
      if (root.kind === 'Task') return [remove('it may have run, and never will now, so remove it')];
      if (root.kind === 'Application')
        return [ask("restore the Secret, or else go on without its leaders' data", annotations.retry)];
      return [ask('get a new instance and new units', annotations.retry), ...force];
    case 'RestoreIncomplete':
      return [ask('stop waiting, and replace what is missing', annotations.retry)];
    case 'GoalTooLarge':
      return [{ purpose: 'delete Tasks that wait for it, or shrink config', command: `${kubectl} get btask` }];
    case 'FirewallFailed':
      return [describe('mend the permission or quota that the cloud names, or expose less; billet keeps trying')];
    case 'DestroyFailed':
      if (root.kind === 'Cloud')
        return [flag('let the Cloud go, and leave what its instances shared', annotations.forceDelete)];
      return [flag('let the Machine go, and leave its instance running', annotations.keepInstance)];
    case 'HookFailed':
      return [
        ask('run the hook again now', annotations.retry),
        ask('or count it as done', annotations.skipHook),
        ...force,
      ];
    case 'StateUnreadable':
      return root.kind === 'Unit'
        ? [
            ask("once the unit's own file is back, read it again", annotations.retry),
            ...(deleting ? force : [replace('or replace the unit, and lose its data and any machine made for it')]),
          ]
        : [describe('see what waits')];
    case 'WorkloadBlocked':
      return [edit('give the charm what it asks for', application), ...goOn];
    case 'WriteRefused':
      return [{ purpose: "check the namespace's quotas and policies", command: `${kubectl} describe resourcequota` }];
    case 'WorkloadWaiting':
    case 'WorkloadMaintenance':
      return [
        {
          purpose: 'only the charm can end this; see what it logs',
          command: `billet debug-log -m ${metadata.namespace}`,
        },
        ...goOn,
      ];
    case 'Ready':
    case 'RunningHooks':
    case 'Deleting':
      return root.kind === 'Unit' && root.object.status.agent?.state === 'Executing'
        ? [replace('if the hook hangs, kill it and replace the unit')]
        : [];
    default:
      return [];
  }
}
