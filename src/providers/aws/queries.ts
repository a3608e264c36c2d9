import type { Filter, Tag } from '@aws-sdk/client-ec2';
import type { Tags } from '../shared/ownership.js';
import { required } from './errors.js';

/** The most values in a request's filters, less a few for other filters. */
export const MAX_FILTER_VALUES = 190;

export function filters(values: Record<string, string | string[]>): Filter[] {
  return Object.entries(values).map(([Name, value]) => ({ Name, Values: [value].flat() }));
}

export function tagFilters(tags: Record<string, string | string[]>): Filter[] {
  return filters(Object.fromEntries(Object.entries(tags).map(([name, value]) => [`tag:${name}`, value])));
}

export function toTagList(tags: Record<string, string>): Tag[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

export function tagsOf({ Tags: list = [] }: { Tags?: Tag[] | undefined }): Tags {
  return Object.fromEntries(list.map(({ Key = '', Value }) => [Key, Value]));
}

/** Every page's `field`. A page may be short, or empty, and still not the last. */
export async function allPages<Field extends string, Item>(
  field: Field,
  ask: (
    token: string | undefined,
  ) => Promise<{ [F in Field]?: Item[] | undefined } & { NextToken?: string | undefined }>,
): Promise<Item[]> {
  const items: Item[] = [];
  let token: string | undefined;
  do {
    const page = await ask(token);
    items.push(...required<Item[]>(page[field], field));
    token = page.NextToken || undefined;
  } while (token);
  return items;
}

export function chunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
