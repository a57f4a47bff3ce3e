// The lists: every defect's row is held here, so filtering and ordering need no server.

import { $ } from "./dom.js";
import { emit, state } from "./state.js";

function worstFirst(one, other) {
  for (let i = 0; i < one.rank.length; i++) {
    if (one.rank[i] !== other.rank[i]) return other.rank[i] - one.rank[i];
  }
  return 0;
}

const worstRow = (photo) => photo.rows.reduce(
  (worst, row) => (row.status === "rejected" || (worst && worstFirst(worst, row) <= 0) ? worst : row),
  null,
);

const ORDERS = {
  worst: worstFirst,
  photo: (one, other) => one.photo.place - other.photo.place || worstFirst(one, other),
  doubt: (one, other) => (one.confidence ?? 2) - (other.confidence ?? 2),
};

function readFilters() {
  const { status, label, grade, sure, photo, order } = Object.fromEntries(new FormData($("#filters")));
  const [least, most] = sure.split(",").map(Number);
  const text = photo.trim().toLowerCase();
  return {
    order,
    anyDefect: !(status || label || grade || sure),
    named: (summary) => summary.name.toLowerCase().includes(text),
    passes: (row) =>
      (!status || row.status === status) &&
      (!label || row.label === label) &&
      (!grade || (grade === "none" ? row.high === null : row.high >= grade)) &&
      (!sure || (row.confidence !== null && row.confidence >= least && row.confidence < most)),
  };
}

/** Filter and order anew. Edits do not call this: a row stays in its place, so that it is easy to go back. */
export function rebuild() {
  const { order, anyDefect, named, passes } = readFilters();
  const photos = [...state.photos.values()].filter(named);
  photos.sort((one, other) => (one.worst && other.worst ? worstFirst(one.worst, other.worst) : !one.worst - !other.worst));
  photos.forEach((photo, place) => (photo.place = place));
  state.queue = photos.flatMap((photo) => photo.rows.filter(passes)).sort(ORDERS[order]);
  state.photoQueue = photos.filter((photo) => anyDefect || photo.rows.some(passes));
  state.anchor = null;
  emit("rows");
}

/** Take in the server's summary of a photo. Rows keep their identity; returns those that are new. */
export function takeIn({ rows, ...facts }) {
  const photo = state.photos.get(facts.name) ?? { rows: [] };
  const known = new Map(photo.rows.map((row) => [row.id, row]));
  const added = [];
  Object.assign(photo, facts).rows = rows.map(([id, label, status, low, high, confidence, length, width, area, rank]) => {
    const row = { photo, id, label, status, low, high, confidence, length, width, area, rank };
    if (known.has(id)) return Object.assign(known.get(id), row);
    added.push(row);
    return row;
  });
  photo.worst = worstRow(photo);
  state.photos.set(photo.name, photo);
  return added;
}

/** The same once the lists are up: rows that are gone leave them, and new ones go after the selected one. */
export function update(summary) {
  const before = state.photos.get(summary.name)?.rows.length;
  const added = takeIn(summary);
  const photo = state.photos.get(summary.name);
  if (before === undefined) state.photoQueue.push(photo);
  if (before + added.length > photo.rows.length) {
    state.queue = state.queue.filter((row) => row.photo !== photo || photo.rows.includes(row));
    if (state.row?.photo === photo && !photo.rows.includes(state.row)) state.row = null;
  }
  const { named, passes } = readFilters();
  if (named(photo)) state.queue.splice(state.queue.indexOf(state.row) + 1, 0, ...added.filter(passes).sort(worstFirst));
  return added;
}
