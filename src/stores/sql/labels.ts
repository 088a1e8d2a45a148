import { hash } from "node:crypto";
import type { Labels } from "../../core/model/archive.ts";
import type { CallQuery, SearchWord } from "../../core/model/store.ts";
import type { Change, Driver, Term } from "./driver.ts";
import { createdDriftMs, selectLabelled } from "./queries.ts";
import { type CallRow, indexed } from "./rows.ts";

/**
 * Calls are numbered as they are sealed, and each indexed term begins with the number of its call's block. A search goes
 * through the blocks from the newest until its page is full, so a common word or prefix never costs a list of all calls.
 */
const callsPerBlock = 16_384;
const mostBlocksAtOnce = 4;
const fewCalls = 200;

/** The SQL for the space-separated terms of a row of labels. `row` is what goes before a column's name. */
export function termsSql(row: string): string {
  return `ltrim(replace(${row}words, ' ', ' ' || cast(${row}number / ${callsPerBlock} as text)))`;
}

/** A word of the call's own begins with "w", so none can pass for one of these. */
function filterWord(field: string, value: string): string {
  return `f${hash("sha256", `${field} ${value}`, "hex").slice(0, 12)}`;
}

const filterFields = ["tenant", "owner", "tool", "code"] as const;

export function markStale(inList: string, ids: readonly string[], erase: boolean): Change {
  return {
    sql: `insert into countersign_labels (call_id) select id from countersign_calls where id ${inList} order by id
      on conflict (call_id) do update set marks = countersign_labels.marks + 1, is_stale = 1${erase ? ", words = null" : ""}`,
    parameters: [ids.map(indexed)],
  };
}

/** One statement for them all, since SQLite's index writes a segment for each statement. */
export function putLabels(eachRow: string, labels: readonly Labels[]): Change {
  const rows = labels.map(({ call, marks, words }) => {
    const fields = { ...call, code: call.error?.code ?? "" };
    const filters = [...filterFields, "state" as const].map((field) => filterWord(field, fields[field]));
    return [call.id, marks, ` ${[...filters, ...words.map((word) => `w${word}`)].join(" ")}`];
  });
  return {
    sql: `update countersign_labels set words = given.value ->> 2, is_stale = 0 from ${eachRow} as given
      where call_id = given.value ->> 0 and marks = cast(given.value ->> 1 as integer)`,
    parameters: [JSON.stringify(rows)],
  };
}

function termOf(block: number, word: SearchWord): Term {
  return { ...word, text: `${block}w${word.text}` };
}

/** A call must have a term of each group. */
function termsIn(block: number, query: CallQuery, words: readonly SearchWord[]): Term[][] {
  const filter = (field: string, value: string): Term => ({ text: `${block}${filterWord(field, value)}` });
  return [
    ...words.map((word) => [termOf(block, word)]),
    ...filterFields.flatMap((field) => (query[field] === undefined ? [] : [[filter(field, query[field])]])),
    ...(query.states ? [query.states.map((state) => filter("state", state))] : []),
  ];
}

/** The numbers between which the query's calls lie, both excluded. */
async function rangeOf(driver: Driver, { cursor, createdFrom, createdBefore }: CallQuery): Promise<[number, number]> {
  const numberOf = (call: string): string =>
    `(select number from countersign_labels where call_id = (select id from countersign_calls where ${call} limit 1))`;
  const [found] = await driver.select<Record<"last" | "at_cursor" | "earlier" | "later", number | null>>({
    sql: `select (select max(number) from countersign_labels) as last,
      (select number + case when call_id = ? then 0 else 1 end from countersign_labels where call_id <= ?
        order by call_id desc limit 1) as at_cursor,
      ${numberOf("created_at < ? order by created_at desc")} as earlier,
      ${numberOf("created_at >= ? order by created_at")} as later`,
    parameters: [
      indexed(cursor ?? ""),
      indexed(cursor ?? ""),
      createdFrom === undefined ? null : createdFrom - createdDriftMs,
      createdBefore === undefined ? null : createdBefore + createdDriftMs,
    ],
  });
  const end = found?.later ?? (found?.last ?? 0) + 1;
  return [found?.earlier ?? 0, cursor === undefined ? end : Math.min(end, found?.at_cursor ?? 0)];
}

/** Whether more than a few calls match. */
async function isCommon(driver: Driver, expression: string, below: number): Promise<boolean> {
  const sql = `select number from (${driver.dialect.labels.matching}) as found limit 1 offset ${fewCalls}`;
  return (await driver.select({ sql, parameters: [expression, below] })).length > 0;
}

export async function findByWords(driver: Driver, query: CallQuery, words: readonly SearchWord[]): Promise<CallRow[]> {
  if (query.states?.length === 0) return [];
  const [after, before] = await rangeOf(driver, query);
  const { term, operators } = driver.dialect.labels;
  const expressionOf = (blocks: number[], some: readonly SearchWord[]): string => {
    const all = (groups: Term[][]): string =>
      groups.map((group) => `(${group.map(term).join(operators.or)})`).join(operators.and);
    return blocks.map((block) => `(${all(termsIn(block, query, some))})`).join(operators.or);
  };

  // An index skips along a whole word's calls, but must first list all those of a prefix. So once a prefix has proved
  // common, the other terms go alone wherever they leave few calls, and each of those is tested for it.
  const common: SearchWord[] = [];
  async function search(blocks: number[], limit: number): Promise<CallRow[]> {
    const canNarrow = (): boolean => termsIn(0, query, words).length > common.length + 1;
    const others = (): SearchWord[] => words.filter((word) => !common.includes(word));
    for (const word of others()) {
      if (!word.isPrefix || !canNarrow()) continue;
      if (await isCommon(driver, term(termOf(blocks[0] as number, word)), before)) common.push(word);
    }
    const narrow = expressionOf(blocks, others());
    const isNarrow = common.length > 0 && !(await isCommon(driver, narrow, before));
    const [expression, prefixes] = isNarrow ? [narrow, common] : [expressionOf(blocks, words), []];
    const tests = prefixes.map(({ text }) => `% w${text}%`);
    return driver.select<CallRow>(selectLabelled(driver.dialect, { ...query, limit }, expression, before, tests));
  }

  const lowest = Math.floor(after / callsPerBlock);
  const rows: CallRow[] = [];
  let block = Math.floor((before - 1) / callsPerBlock);
  for (let atOnce = 1; block >= lowest && rows.length < query.limit; atOnce = Math.min(2 * atOnce, mostBlocksAtOnce)) {
    const blocks = Array.from({ length: Math.min(atOnce, block - lowest + 1) }, (_, back) => block - back);
    block -= blocks.length;
    rows.push(...(await search(blocks, query.limit - rows.length)));
  }
  return rows;
}
