import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { AgentPrograms } from '../../src/artifacts/agent-programs.js';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import type { Model } from './model.js';
import { eventually } from './wait.js';

/** Restarts the operator as one whose agent runs `code` first. Gives that agent's `build`, as status shows it. */
export async function upgradeOperator(model: Model, code: string, runtimesFolder?: string) {
  const agentFile = model.path('next-agent.cjs');
  writeFileSync(agentFile, `${code};\n${readFileSync(AGENT_FILE, 'utf8')}`);
  model.programs = new AgentPrograms({ agentFile, runtimesFolder });
  await model.restartOperator();
  return model.programs.agent.slice(0, 12);
}

export const agentOn = (model: Model, machine: string) => model.get('Machine', machine).status.agent;

export const untilAgent = (model: Model, machine: string, fields: object) =>
  eventually(() => expect(agentOn(model, machine)).toMatchObject(fields), 300_000);

/** Every state that an agent or instance has been seen in since `from`, an index into the model's history. */
export function machineStatesSince(model: Model, from: number) {
  const statuses = model.history.seen
    .slice(from)
    .flatMap(({ kind, object }) => (kind === 'Machine' ? object.status : []));
  return [...new Set(statuses.flatMap(({ agent, instance }) => [agent.state, instance.state]))].sort();
}
