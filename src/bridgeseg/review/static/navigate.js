// Choosing a defect or a photo, and having the next ones ready.

import { get } from "./api.js";
import { complain, toast } from "./dom.js";
import { update } from "./queue.js";
import { emit, selectedDefect, state } from "./state.js";
import { prepare, show, warm } from "./viewer.js";

const KEPT_PHOTOS = 24;
const cache = new Map(); // Name to { stamp, photo: Promise }.
let wanted = null; // The photo that is open, or on its way.

function remember(name, stamp, photo) {
  cache.delete(name);
  cache.set(name, { stamp, photo });
  if (cache.size > KEPT_PHOTOS) cache.delete(cache.keys().next().value);
  return photo;
}

const inFull = (reply) => ({ ...reply.photo, lines: reply.lines, pixels: reply.pixels, findings: reply.summary.findings });

function load({ name, stamp }) {
  const kept = cache.get(name);
  const photo = kept?.stamp === stamp ? kept.photo : get("photo", { name }).then(inFull);
  photo.catch(() => cache.delete(name));
  return remember(name, stamp, photo);
}

/** Take in a photo as the server returns it after a change; returns its new rows. */
export function receive(reply) {
  const [photo, added] = [inFull(reply), update(reply.summary)];
  remember(photo.name, reply.summary.stamp, Promise.resolve(photo));
  if (state.photo?.name === photo.name) {
    state.photo = photo;
    emit("photo");
  }
  return added;
}

async function open(summary, move) {
  wanted = summary;
  const photo = await load(summary);
  if (wanted !== summary) return;
  state.photo = photo;
  await show(photo, selectedDefect()?.box, move);
  emit("photo");
}

function choose(summary, move) {
  emit("selection");
  return open(summary, move).then(() => setTimeout(prefetch, 100, state.row), complain);
}

export function select(row, { move = true, extend = false } = {}) {
  state.anchor = extend ? (state.anchor ?? state.row) : null;
  state.row = row;
  return choose(row.photo, move);
}

export function selectPhoto(summary, move = true) {
  state.row = state.anchor = null;
  return choose(summary, move);
}

/** Fetch the open photo again after another tab has changed it. */
export const reopen = () => wanted && open(wanted, false).catch(complain);

/** The rows after the selected one that are still to review, coming round to the start. */
function* upcoming() {
  const { queue } = state;
  const start = queue.indexOf(state.row);
  for (let step = 1; step <= queue.length; step++) {
    const row = queue[(start + step) % queue.length];
    if (row.status === "unreviewed" && row !== state.row) yield row;
  }
}

async function prefetch(from) {
  const rows = upcoming();
  for (const [row, fetchAhead] of [[rows.next().value, prepare], [rows.next().value, warm]]) {
    if (!row || state.row !== from) return;
    const photo = await load(row.photo).catch(() => null);
    const defect = photo?.defects.find((one) => one.id === row.id);
    if (defect && state.row === from) await fetchAhead(photo, defect.box);
  }
}

export function nextToReview() {
  // Among photos the open one comes first: it was chosen in order to go through it.
  const row = state.tab === "photos" ? [...upcoming()].find((one) => one.photo === wanted) : upcoming().next().value;
  if (row) return select(row);
  if (state.tab === "photos") return selectPhoto(wanted);
  toast("Every defect in this list is reviewed.");
}

export function stepPhoto(by) {
  const summary = state.photoQueue[state.photoQueue.indexOf(wanted) + by];
  return summary && selectPhoto(summary);
}

export function step(by, extend = false) {
  if (state.tab === "photos") return stepPhoto(by);
  const row = state.row ? state.queue[state.queue.indexOf(state.row) + by] : state.queue.find((one) => one.photo === wanted);
  return row ? select(row, { extend }) : !state.row && state.queue.length && select(state.queue[0]);
}
