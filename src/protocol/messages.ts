import * as z from 'zod';
import { BoardUpdate } from './board.js';
import { Installed, Upgrade } from './build.js';
import { Goal } from './goal.js';
import { AnswerMessage, QuestionMessage } from './history.js';
import { Contact } from './link.js';
import { LxdAnswerMessage, LxdCallMessage } from './lxd.js';
import { Report } from './report.js';
import { ReplyMessage, RequestMessage } from './requests.js';

/** Counts the goals and board updates on one link, so that the operator can tell when a report has caught up. */
const serial = z.int();

export const ToAgent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('goal'), serial, goal: Goal }),
  z.object({ type: z.literal('board'), serial, update: BoardUpdate }),
  z.object({ type: z.literal('contact'), contact: Contact }),
  z.object({ type: z.literal('upgrade'), upgrade: Upgrade }),
  QuestionMessage,
  LxdCallMessage,
  ReplyMessage,
]);
export type ToAgent = z.infer<typeof ToAgent>;

export const ToOperator = z.discriminatedUnion('type', [
  z.object({ type: z.literal('report'), report: Report }),
  z.object({ type: z.literal('installed'), installed: Installed }),
  AnswerMessage,
  LxdAnswerMessage,
  RequestMessage,
]);
export type ToOperator = z.infer<typeof ToOperator>;
