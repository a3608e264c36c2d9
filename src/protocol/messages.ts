import { z } from 'zod';
import { Goal } from './goal.js';
import { AnswerMessage, QuestionMessage } from './history.js';
import { Report } from './report.js';

export const ToAgent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('goal'), goal: Goal }),
  QuestionMessage,
]);
export type ToAgent = z.infer<typeof ToAgent>;

export const ToOperator = z.discriminatedUnion('type', [
  z.object({ type: z.literal('report'), report: Report }),
  AnswerMessage,
]);
export type ToOperator = z.infer<typeof ToOperator>;
