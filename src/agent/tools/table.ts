import { actionTools } from './actions.js';
import { leadershipTools } from './leadership.js';
import { networkTools } from './network.js';
import { portTools } from './ports.js';
import { relationTools } from './relations.js';
import { secretOwnerTools } from './secret-owners.js';
import { secretReaderTools } from './secret-readers.js';
import { statusTools } from './status.js';
import { storageTools } from './storage.js';
import type { Tools } from './tool.js';
import { unitTools } from './unit.js';

export const tools: Tools = {
  ...actionTools,
  ...leadershipTools,
  ...networkTools,
  ...portTools,
  ...relationTools,
  ...secretOwnerTools,
  ...secretReaderTools,
  ...statusTools,
  ...storageTools,
  ...unitTools,
};
