import { execFile } from 'node:child_process';
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { MAX_LINE_LENGTH } from '../../protocol/history.js';

export async function makeFifos(paths: string[]): Promise<void> {
  await promisify(execFile)('mkfifo', ['-m', '600', ...paths]);
}

export function openFifo(path: string, access: 'O_RDONLY' | 'O_RDWR'): Socket {
  const socket = new Socket({ fd: openSync(path, constants[access] | constants.O_NONBLOCK), writable: false });
  return socket.setEncoding('utf8');
}

/** A line too long is passed on in pieces, so that memory stays bounded. */
export function eachLine(socket: Socket, onLine: (line: string) => void): void {
  let partial = '';
  socket.on('data', (chunk: string) => {
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    if (partial.length > MAX_LINE_LENGTH) [lines[lines.length], partial] = [partial, ''];
    lines.forEach((line) => onLine(line));
  });
  socket.on('end', () => partial !== '' && onLine(partial));
}
