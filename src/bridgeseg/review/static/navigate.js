// Choosing a defect, a photo or a map, and having the next ones ready.

import { toast } from "./notices.js";
import { load } from "./pictures.js";
import { openStatus } from "./queue.js";
import { isListed } from "./register.js";
import { emit, on, selectedRows, shapeOf, state } from "./state.js";
import { blank, prepare, show, warm } from "./viewer.js";

const RETRY_MS = 2000;
let anchor = null; // The fixed end of a range of selected rows.
let mustMove = false; // The view has yet to go to the selection.
let retry = 0;

export const hasMap = (photo = state.photo) => photo?.surface?.photos.length > 1;
const wanted = () => (state.onMap && hasMap() ? state.photo.surface : state.photo);
const shows = (photo, row) => row.sightings.some((sighting) => sighting.photo === photo);
const bestPhoto = (row) => row.sightings[0]?.photo ?? row.draftIn ?? null;

const whyBlank = () => (state.row ? "No photo shows this defect." : state.photos.size ? "" : "Photos that you choose under Job appear here, each as soon as it is inspected.");

function present(picture) {
  state.picture = picture;
  show(picture, shapeOf(state.row)?.box, mustMove);
  mustMove = false;
  emit("picture");
}

/** Bring the picture in line with the selection. The last one goes at once, so that nobody takes it for the next. */
export async function open(move = false) {
  const subject = wanted();
  mustMove ||= move;
  clearTimeout(retry);
  if (state.picture?.of !== subject) {
    state.picture = null;
    blank(subject ? "" : whyBlank());
    emit("picture");
  } else if (mustMove && shapeOf(state.row)) present(state.picture);
  if (!subject) return;
  try {
    const picture = await load(subject);
    const newer = !state.picture || picture.stamp > state.picture.stamp;
    if (wanted() === subject && (newer || mustMove)) present(newer ? picture : state.picture);
  } catch (error) {
    if (wanted() !== subject) return;
    if (!state.picture) blank(error.message);
    retry = setTimeout(open, RETRY_MS);
  }
}

/** Whether work on the photo stands in the way of going elsewhere; says so if it does. */
export function held() {
  if (state.tool?.begun()) toast("Finish or cancel what you are drawing first.");
  return state.tool?.begun();
}

function choose(row, others, photo, move) {
  if (held()) return;
  Object.assign(state, { row, others: new Set(others), photo });
  state.others.delete(row);
  emit("selection");
  return open(move).then(() => setTimeout(prefetch, 100, row));
}

/** Select a defect in its best view, or in `photo` if that shows it. */
export function select(row, { move = true, photo = state.tab === "photos" && state.photo } = {}) {
  anchor = row;
  return choose(row, [], shows(photo, row) ? photo : bestPhoto(row), move);
}

function selectRange(row) {
  const ends = [anchor, row].map((one) => state.queue.indexOf(one));
  if (ends.includes(-1) || !state.row) return select(row);
  return choose(row, state.queue.slice(Math.min(...ends), Math.max(...ends) + 1), bestPhoto(row), true);
}

/** What a click on a defect does, in the list or in the picture. */
export function pick(row, { shiftKey, ctrlKey, metaKey }, options = {}) {
  if (shiftKey) return selectRange(row);
  if (!(ctrlKey || metaKey || state.several)) return select(row, options);
  const rest = selectedRows().filter((one) => one !== row);
  const lead = rest.length && rest.length < selectedRows().length ? rest[0] : row;
  return choose(lead, rest, shows(options.photo, lead) ? options.photo : bestPhoto(lead), options.move ?? true);
}

export const selectPhoto = (photo, move = true) => choose(null, [], photo, move);

export function showView(photo) {
  if (held()) return;
  state.onMap = false;
  return choose(state.row && shows(photo, state.row) ? state.row : null, [], photo, true);
}

export function nextView() {
  const photos = [...new Set(state.row.sightings.map((sighting) => sighting.photo))];
  return showView(photos[(photos.indexOf(state.photo) + 1) % photos.length]);
}

export function toggleMap() {
  if (held()) return;
  state.onMap = !state.onMap;
  return choose(state.row, state.others, state.photo, true);
}

/** The rows after the selected one that are still to review, coming round to the start. */
function* upcoming() {
  const [{ queue }, status] = [state, openStatus()];
  const start = queue.indexOf(state.row);
  for (let step = 1; step <= queue.length; step++) {
    const row = queue[(start + step) % queue.length];
    if (row.status === status && row !== state.row) yield row;
  }
}

async function prefetch(from) {
  const rows = upcoming();
  for (const [row, fetchAhead] of [[rows.next().value, prepare], [rows.next().value, warm]]) {
    if (!row?.sightings.length || state.row !== from || state.picture?.isMap) return;
    const picture = await load(bestPhoto(row)).catch(() => null);
    const shape = shapeOf(row, picture);
    if (shape && state.row === from) await fetchAhead(picture, shape.box);
  }
}

export function nextToReview() {
  // Among photos the open one comes first: it was chosen in order to go through it.
  const row = state.tab === "photos" ? [...upcoming()].find((one) => shows(state.photo, one)) : upcoming().next().value;
  if (row) return select(row);
  if (state.tab === "photos") return selectPhoto(state.photo);
  toast("Every defect in this list is reviewed.");
}

export function stepPhoto(by) {
  const photo = state.photoQueue[state.photoQueue.indexOf(state.photo) + by];
  return photo && selectPhoto(photo);
}

export function step(by, extend = false) {
  if (state.tab === "photos") return stepPhoto(by);
  const { queue, row, photo } = state;
  const next = row ? queue[queue.indexOf(row) + by] : (queue.find((one) => shows(photo, one)) ?? queue[0]);
  return next && (extend ? selectRange(next) : select(next));
}

export function startOfList() {
  const status = openStatus();
  const row = state.tab !== "photos" && (state.queue.find((one) => one.status === status) ?? state.queue[0]);
  return row ? select(row) : selectPhoto(state.photoQueue[0] ?? state.photo);
}

// What was selected may have been merged into another defect, or be gone.
on("regrouped", () => {
  const alive = (row) => [row, ...row.sightings.map((sighting) => sighting.row)].find(isListed);
  const [row = null, ...others] = new Set(selectedRows().map(alive).filter(Boolean));
  const photo = state.photos.get(state.photo?.name) ?? (row && bestPhoto(row));
  Object.assign(state, { row, others: new Set(others), photo });
});
on("rows", () => (state.picture?.of !== wanted() || state.picture?.stamp < wanted()?.stamp) && open());
