// Sending an action to the server, as one step to undo.

import { post } from "./api.js";
import { record } from "./history.js";
import { toast, withProgress } from "./notices.js";
import { inTurn } from "./outbox.js";
import { refresh, takeIn } from "./register.js";
import { emit, next, state } from "./state.js";
import { catchUp } from "./updates.js";

const PHOTOS_AT_ONCE = 20;
const KEEPS_THE_LINKS = ["note", "complete"];

/** A defect as the server is told of it: its sightings, as they are listed when the request leaves. */
export const named = (row) => ({ id: row.id, sightings: row.sightings.map(({ photo, id }) => ({ photo: photo.name, id })) });

function batches(rows) {
  const byPhoto = [...Map.groupBy(rows, (row) => row.sightings[0]?.photo).values()];
  const count = Math.max(1, Math.ceil(byPhoto.length / PHOTOS_AT_ONCE));
  return Array.from({ length: count }, (_, i) => byPhoto.slice(i * PHOTOS_AT_ONCE, (i + 1) * PHOTOS_AT_ONCE).flat());
}

/** Resolves once the server has linked a row's surface anew, or has found no need to. */
async function linkedAgain(row) {
  const { merged } = row;
  await catchUp();
  while (state.linking && row.merged === merged) await next("job");
}

/**
 * Do an action to rows, or with `photo` to that. `meanwhile` holds what the rows show until the server has answered,
 * and `then` is given each reply. Rejects if the server refuses or, unless `patient`, cannot be reached.
 */
export function send(action, { rows = [], photo = null, meanwhile = null, then = null, patient = true } = {}) {
  const step = { tokens: [], row: state.row, photo: state.photo };
  // Ids mean other defects once a photo has been inspected again, so the server is told which findings were shown.
  const shown = new Map([photo, ...rows.flatMap((row) => row.sightings.map((one) => one.photo))].map((one) => [one, one?.findings]));
  const parts = batches(rows);
  let done = 0;

  async function work(report) {
    for (; done < parts.length; done++) {
      if (parts.length > 1) report("Saving", done / parts.length);
      const photos = [photo, ...parts[done].flatMap((row) => row.sightings.map((one) => one.photo))].filter(Boolean);
      const findings = Object.fromEntries(photos.map((one) => [one.name, shown.get(one) ?? one.findings]));
      const reply = await post("edits", { action, photo: photo?.name, defects: parts[done].map(named), findings });
      if (reply.undo && step.tokens.push(reply.undo) === 1) record(step);
      takeIn(reply);
      then?.(reply);
      for (const warning of reply.warnings) toast(warning, "warning");
    }
    if (!KEEPS_THE_LINKS.includes(action.type) && action.status !== "accepted") catchUp();
  }

  function show(change) {
    for (const row of rows) refresh(Object.assign(row, { unsaved: change(row.unsaved) }));
    emit("rows");
  }

  if (meanwhile) show((unsaved) => [...unsaved, meanwhile]);
  const saving = inTurn(() => withProgress(work), { patient });
  const showSaved = () => meanwhile && show((unsaved) => unsaved.filter((one) => one !== meanwhile));
  // A decision is no part of any photo's summary: it comes with the surface, which may be seconds later.
  (action.type === "assess" ? saving.then(() => linkedAgain(rows[0])) : saving).then(showSaved, showSaved);
  return saving;
}
