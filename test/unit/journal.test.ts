import { appendFileSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { answer } from '../../src/agent/journal/answers.js';
import { Book } from '../../src/agent/journal/book.js';
import { Journal } from '../../src/agent/journal/journal.js';
import { Layout } from '../../src/agent/disk/layout.js';
import { type Filter, MAX_LINE_LENGTH } from '../../src/protocol/history.js';

function newLayout() {
  const layout = new Layout(mkdtempSync(join(tmpdir(), 'billet-journal-')));
  onTestFinished(() => rmSync(layout.root, { recursive: true }));
  return layout;
}

async function readAll(journal: Journal, filter: Filter = {}, last?: number) {
  const messages: string[] = [];
  for (let page = await answer(journal, { ask: 'seek', book: 'log', filter, last }); page.next < page.end;) {
    page = await answer(journal, { ask: 'read', book: 'log', filter, from: page.next });
    messages.push(...page.entries.flatMap((entry) => (entry.kind === 'log' ? entry.message : [])));
  }
  return messages;
}

test('a reader that keeps up gets each line once, across rotations and restarts', async () => {
  const step = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 8 }), fc.constant(undefined));
  const property = fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
    const { journal: file } = newLayout();
    let [book, position, read] = [new Book(file, 60), 0, ''];
    for (const line of steps) {
      if (line === undefined) book = new Book(file, 60);
      else book.append(JSON.stringify(line));
      while (position < book.end) {
        const span = book.after(position, 200);
        [position, read] = [span.until, read + span.data.toString()];
      }
    }
    const lines = read.split('\n').filter((line) => line.startsWith('"'));
    expect(lines.map((line) => JSON.parse(line))).toEqual(steps.filter((line) => line !== undefined));
  });
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test('the log stays bounded, keeps the history, and tells a reader what it missed', async () => {
  const layout = newLayout();
  const journal = new Journal(layout);
  journal.record({ kind: 'hold', unit: 'web/0', hook: 'db-relation-joined', waitedMs: 1, heldMs: 2 });
  for (let count = 0; count < 3200; count++) journal.log('INFO', 'x'.repeat(MAX_LINE_LENGTH));

  const bytes = readdirSync(layout.root).reduce((sum, name) => sum + statSync(join(layout.root, name)).size, 0);
  expect(bytes).toBeLessThan(33 * 1024 * 1024);
  const { lostBytes } = await answer(journal, { ask: 'read', book: 'log', filter: {}, from: 0 });
  expect(lostBytes).toBeGreaterThan(16 * 1024 * 1024);
  const { entries } = await answer(journal, { ask: 'read', book: 'history', filter: {}, from: 0 });
  expect(entries).toMatchObject([{ hook: 'db-relation-joined' }]);
});

test('the last lines are counted after filtering, however far back they lie', async () => {
  const journal = new Journal(newLayout());
  for (let count = 0; count < 3000; count++)
    journal.log(count % 1000 === 0 ? 'ERROR' : 'DEBUG', `line ${count}`, `web/${count % 2}`, 'install');
  journal.log('INFO', 'from the agent');

  expect(await readAll(journal, { level: 'WARNING' }, 2)).toEqual(['line 1000', 'line 2000']);
  expect(await readAll(journal, { include: ['web/*'], exclude: ['web/1'] }, 1)).toEqual(['line 2998']);
  expect(await readAll(journal, { machine: 'machine-0', include: ['machine-0'] }, 5)).toEqual(['from the agent']);
  expect(await readAll(journal, { excludeModules: ['unit'] })).toEqual(['from the agent']);
  expect(await readAll(journal, {}, 0)).toEqual([]);
  expect(await readAll(journal, {}, 5000)).toHaveLength(3001);
});

test('a line torn by a crash costs no other, and a long one is split', async () => {
  const layout = newLayout();
  new Journal(layout).log('INFO', 'before');
  appendFileSync(layout.journal, '{"time":"20');
  const journal = new Journal(layout);
  journal.log('INFO', '\u0001'.repeat(MAX_LINE_LENGTH + 1));
  expect(await readAll(journal)).toEqual(['before', '\u0001'.repeat(MAX_LINE_LENGTH), '\u0001']);
});
