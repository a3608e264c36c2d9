/**
 * Every reason that a condition can have, and whether it is a fault or an ordinary step on the way.
 * docs/troubleshooting.md explains each one.
 */
export const REASONS = {
  Ready: 'step',
  Paused: 'step',
  Deleting: 'step',
  InvalidSpec: 'fault',
  Unsupported: 'fault',
  WriteRefused: 'fault',
  RecordMissing: 'fault',
  RecordUnusable: 'fault',
  RestoreIncomplete: 'fault',

  CloudNotFound: 'fault',
  CloudDeleting: 'fault',
  LocalDisabled: 'fault',
  CredentialsNotFound: 'fault',
  CredentialsRefused: 'fault',
  CloudUnavailable: 'fault',
  Throttled: 'fault',

  Provisioning: 'step',
  WaitingForAgent: 'step',
  CannotProvision: 'fault',
  NoCapacity: 'fault',
  QuotaExceeded: 'fault',
  InstanceFailed: 'fault',
  JoinTimeout: 'fault',
  InstanceStopped: 'fault',
  InstanceGone: 'fault',
  InstanceUnknown: 'fault',
  AgentDown: 'fault',
  GoalTooLarge: 'fault',
  DestroyFailed: 'fault',
  SettingFirewall: 'step',
  FirewallFailed: 'fault',
  MachineNotFound: 'fault',
  MachineDeleting: 'fault',

  CharmLoading: 'step',
  WaitingForApplications: 'step',
  CharmNotFound: 'fault',
  CharmInvalid: 'fault',
  CharmFetchFailed: 'fault',
  CharmNotAllowed: 'fault',
  CharmBreaksRelation: 'fault',
  InvalidConfig: 'fault',

  Scaling: 'step',
  RunningHooks: 'step',
  WaitingForLock: 'step',
  WorkloadMaintenance: 'step',
  WorkloadWaiting: 'step',
  WorkloadBlocked: 'fault',
  HookFailed: 'fault',
  StateUnreadable: 'fault',
  ApplicationNotFound: 'fault',
  SecretNotFound: 'fault',
  WaitingToUpgrade: 'step',
  WaitingForPrincipal: 'step',

  InvalidRelation: 'fault',
  Breaking: 'step',

  UnitNotFound: 'fault',
  InvalidTask: 'fault',
  TaskQueued: 'step',
  TaskRunning: 'step',
  TaskFailed: 'fault',
  TaskCancelled: 'fault',
  TaskTimedOut: 'fault',
} as const satisfies Record<string, 'step' | 'fault'>;

export type Reason = keyof typeof REASONS;

export function isFault(reason: string): boolean {
  return REASONS[reason as Reason] === 'fault';
}
