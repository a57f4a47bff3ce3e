// The lists: every defect's row is held in the page, so filtering and ordering need no server.

import { $ } from "./dom.js";
import { isListed, isNew, rowsIn } from "./register.js";
import { emit, on, state } from "./state.js";

const form = $("#filters");
let known = null; // The photos that the filters have been asked about.

function worstFirst(one, other) {
  for (let i = 0; i < one.rank.length; i++) {
    if (one.rank[i] !== other.rank[i]) return other.rank[i] - one.rank[i];
  }
  return 0;
}

export const counts = (row) => row.status !== "rejected" && row.status !== "doubtful";

export function worstIn(photo) {
  let worst = null;
  for (const { row } of photo.sightings.values()) if (counts(row) && !(worst && worstFirst(worst, row) <= 0)) worst = row;
  return worst;
}

const placeOf = (row) => row.sightings[0]?.photo.place ?? -1;
const ORDERS = {
  worst: worstFirst,
  photo: (one, other) => placeOf(one) - placeOf(other) || worstFirst(one, other),
  doubt: (one, other) => (one.confidence ?? 2) - (other.confidence ?? 2),
};

/** Match any part of a name, but not from the middle of a number: "1.jpg" is in IMG_001.jpg and not in 11.jpg. */
function matcher(typed) {
  const text = typed.normalize().trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(/^\d/.test(text) ? `(?<!\\d)0*${text}` : text, "i");
  return (name) => !text || pattern.test(name?.normalize() ?? "");
}

function readFilters() {
  const { status, label, grade, sure, photo, order } = Object.fromEntries(new FormData(form));
  const [least, most] = sure.split(",").map(Number);
  const matches = matcher(photo);
  const named = (one) => matches(one.name) || matches(one.element);
  const passes = (row) =>
    (status ? row.status === status : row.status !== "doubtful") &&
    (!label || row.label === label) &&
    (!grade || (grade === "none" ? row.high === null : grade === "critical" ? row.assessment?.critical : row.high >= grade)) &&
    (!sure || (row.confidence !== null && row.confidence >= least && row.confidence < most));
  return {
    order,
    passes,
    listsRow: (row) => passes(row) && (matches(row.id) || row.sightings.some((one) => named(one.photo))),
    listsPhoto: (one) => named(one) && (!(status || label || grade || sure) || rowsIn(one).some(passes)),
  };
}

/** Doubtful candidates wait for a verdict only in their own list. */
export const openStatus = () => (form.elements.status.value === "doubtful" ? "doubtful" : "unreviewed");

/** What is left to review in the chosen photo, or on its map, of what the filters let through. */
export function leftInSight() {
  const [{ passes }, open] = [readFilters(), openStatus()];
  const rows = state.onMap && state.photo.surface ? [...state.photo.surface.rows.values()] : rowsIn(state.photo);
  return rows.filter((row) => row.status === open && passes(row));
}

/** Filter and order anew. Edits do not call this: a row stays in its place, so that it is easy to go back. */
export function rebuild() {
  const { order, listsRow, listsPhoto } = readFilters();
  const photos = [...state.photos.values()].map((photo) => [photo, worstIn(photo)])
    .sort(([, one], [, other]) => (one && other ? worstFirst(one, other) : !one - !other)).map(([photo]) => photo);
  photos.forEach((photo, place) => (photo.place = place));
  state.queue = state.rows.filter(listsRow).sort(ORDERS[order]);
  state.photoQueue = photos.filter(listsPhoto);
  known = new Set(photos);
  emit("rows");
}

/** Rows that are gone leave the lists. One drawn or split off goes after the selected one, and others to the end. */
function follow() {
  if (!known) return;
  const { listsRow, listsPhoto } = readFilters();
  const [before, photos] = [known, [...state.photos.values()]];
  known = new Set(photos);
  const added = state.rows.filter((row) => isNew(row) && listsRow(row)).sort(worstFirst);
  const { true: near = [], false: far = [] } = Object.groupBy(added, (row) => row.sightings.every(({ photo }) => before.has(photo)));
  const place = state.queue.indexOf(state.row) + 1;
  state.queue = state.queue.slice(0, place).concat(near, state.queue.slice(place), far).filter(isListed);
  state.photoQueue = [...state.photoQueue, ...photos.filter((one) => !before.has(one) && listsPhoto(one))].filter((one) => known.has(one));
}

on("regrouped", follow);
