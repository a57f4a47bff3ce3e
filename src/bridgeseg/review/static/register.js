// The register: one row for each physical defect.
//
// The server sends each photo's sightings, which are always current, and for each surface which of them are one thing,
// which may follow a moment later. A sighting that no surface lists yet has a row of its own. Rows keep their identity
// through all that, so the selection and a note that is being typed stay where they are.

import { emit, state } from "./state.js";

const STATUS_ORDER = ["accepted", "drawn", "unreviewed", "doubtful", "rejected"]; // The first that any sighting has.
const drafts = new Set(); // Rows that were drawn, and that the server has not yet answered for.
let lastKey = 0;
// Each regrouping notes its number on the rows and sightings that it lists: sets of 50,000 take longer than all the rest.
let round = 0;

// Every field is there from the start, which keeps the objects compact and sorting quick.
const newRow = () => ({
  key: ++lastKey, id: null, sightings: [], merged: null, unsaved: [], round: 0, firstRound: 0, label: "", status: "", note: "",
  low: null, high: null, confidence: null, length: null, width: null, area: null, rank: [], mm: false, assessment: null,
});

export const isListed = (one) => one?.round === round;
/** Whether the latest regrouping has brought a row. */
export const isNew = (row) => row.firstRound === round;

function together(sightings) {
  return {
    status: STATUS_ORDER.find((one) => sightings.some(({ status }) => status === one)),
    note: [...new Set(sightings.map(({ note }) => note).filter(Boolean))].join("\n"),
  };
}

/** Work out what a row shows: its sightings, then the sizes that they have together, then what is not yet saved. */
export function refresh(row) {
  const { sightings, merged } = row;
  const { status = "drawn", note = "" } = sightings.length > 1 ? together(sightings) : (sightings[0] ?? merged ?? {});
  const byVote = merged && (status === "doubtful" || status === "unreviewed"); // Other views list a candidate, or doubt a finding.
  row.status = byVote ? (merged.doubtful ? "doubtful" : "unreviewed") : status;
  row.note = note;
  row.label = (sightings[0] ?? merged ?? row).label;
  ({
    low: row.low, high: row.high, confidence: row.confidence, length: row.length, width: row.width, area: row.area,
    rank: row.rank, mm: row.mm, assessment: row.assessment = null,
  } = merged ?? sightings[0] ?? row);
  for (const change of row.unsaved) Object.assign(row, change);
  return row;
}

/** Rows that a photo shows, each once. */
export const rowsIn = (photo) => [...new Set([...photo.sightings.values()].map((sighting) => sighting.row))];

/** Take in a photo's summary; returns whether it has gained or lost sightings. */
function takePhoto({ rows, ...summary }) {
  const known = state.photos.get(summary.name);
  if (known && known.stamp >= summary.stamp) return false;
  const photo = known ?? {};
  const before = known?.findings === summary.findings ? known.sightings : new Map();
  let regrouped = !known || known.sightings.size !== rows.length;
  Object.assign(photo, summary).sightings = new Map();
  for (const [id, label, status, low, high, confidence, length, width, area, rank, note] of rows) {
    const earlier = before.get(id);
    const { row = null, round = 0 } = earlier ?? {};
    const sighting = { photo, id, label, status, low, high, confidence, length, width, area, rank, note, mm: photo.mm, row, round };
    photo.sightings.set(id, earlier ? Object.assign(earlier, sighting) : sighting);
    regrouped ||= !earlier;
  }
  state.photos.set(photo.name, photo);
  if (!regrouped) rowsIn(photo).forEach(refresh);
  return regrouped;
}

function takeSurface(summary) {
  const known = state.surfaces.get(summary.id);
  if (known && known.stamp >= summary.stamp) return false;
  state.surfaces.set(summary.id, Object.assign(known ?? {}, summary));
  return true;
}

function keepOnly(known, names) {
  const kept = new Set(names);
  return [...known.keys()].filter((name) => !kept.has(name)).map((name) => known.delete(name)).length > 0;
}

function list(row) {
  if (row.round !== round - 1 || !row.round) row.firstRound = round;
  row.round = round;
  state.rows.push(row);
  return refresh(row);
}

/** The row that some of these sightings had and that is still free; the selected one before any other. */
function earlierRow(sightings) {
  let found = null;
  for (const { row } of sightings) if (row && !isListed(row) && (!found || row === state.row)) found = row;
  return found;
}

function regroup() {
  const unseen = new Map(state.rows.filter((row) => !row.sightings.length).map((row) => [row.id, row]));
  round++;
  state.rows = [];
  drafts.forEach(list);
  const add = (sightings, id, merged) => {
    const row = earlierRow(sightings) ?? (id && unseen.get(id)) ?? newRow();
    for (const sighting of sightings) {
      sighting.row = row;
      sighting.round = round;
    }
    row.id = id;
    row.sightings = sightings;
    row.merged = merged ?? null;
    return list(row);
  };
  for (const photo of state.photos.values()) photo.surface = null;
  for (const surface of state.surfaces.values()) {
    const photos = [...surface.photos, ...surface.others].map((name) => state.photos.get(name));
    for (const photo of photos.slice(0, surface.photos.length)) if (photo) photo.surface = surface;
    const current = photos.map((photo, i) => (photo?.findings === surface.findings[i] ? photo : null));
    surface.rows = new Map();
    for (const [id, places, merged] of surface.defects) {
      const sightings = places.map(([photo, number]) => current[photo]?.sightings.get(number)).filter((one) => one && !isListed(one));
      if (sightings.length || !places.length) surface.rows.set(id, add(sightings, id, sightings.length === places.length ? merged : null));
    }
  }
  for (const photo of state.photos.values()) {
    for (const sighting of photo.sightings.values()) if (!isListed(sighting)) add([sighting], null, null);
  }
  emit("regrouped");
}

/** Take in what the server sends. With `all`, whatever it does not list has gone. */
export function takeIn({ photos, surfaces = [], all = false }) {
  const changed = [...photos.map(takePhoto), ...surfaces.map(takeSurface)];
  if (all) changed.push(keepOnly(state.photos, photos.map(({ name }) => name)), keepOnly(state.surfaces, surfaces.map(({ id }) => id)));
  if (changed.includes(true)) regroup();
  if (changed.length) emit("rows");
}

/** A row for a shape that was just drawn, so that it can be given a note before the server has measured it. */
export function draft(label, photo) {
  const row = Object.assign(newRow(), { label, draftIn: photo });
  drafts.add(row);
  regroup();
  return row;
}

/** The server has made `sighting` of a draft, or with none has refused it. */
export function settle(row, sighting) {
  drafts.delete(row);
  if (sighting) sighting.row = row;
  regroup();
  emit("rows");
}
