// Changes. They reach the server one after another in the order they were made, while the page moves on.

import { post } from "./api.js";
import { $, complain, toast, withProgress } from "./dom.js";
import { count } from "./format.js";
import { nextToReview, receive, select, selectPhoto } from "./navigate.js";
import { emit, selectedRows, state } from "./state.js";

const history = []; // One entry for each thing done: { tokens, row, photo }.
let last = Promise.resolve();
let waiting = 0;

export const saving = () => waiting > 0;

function inTurn(work) {
  waiting++;
  $("#saved").textContent = "Saving…";
  last = last.then(work).then(() => "Saved", (error) => (complain(error), "Not saved")).then((outcome) => {
    if (--waiting === 0) $("#saved").textContent = outcome;
    $("#undo").disabled = !history.length;
    emit("rows");
  });
  return last;
}

/** Send each photo its action; together they are one step to undo. `then` is given the rows that they added. */
function send(jobs, { then, failed } = {}) {
  const step = { tokens: [], row: state.row, photo: jobs[0].photo };
  const requests = jobs.map(({ photo, action }) => ({ photo: photo.name, findings: photo.findings, action }));
  return inTurn(() => withProgress(async (report) => {
    try {
      for (const [done, request] of requests.entries()) {
        if (jobs.length > 3) report(`Saving photo ${done + 1} of ${jobs.length}`, done / jobs.length);
        const reply = await post("edits", request);
        step.tokens.push(reply.undo);
        const added = receive(reply);
        then?.(added);
      }
    } catch (error) {
      failed?.(jobs.slice(step.tokens.length));
      throw error;
    } finally {
      if (step.tokens.length) history.push(step);
    }
  }));
}

export function changePhoto(action, then) {
  return state.photo && send([{ photo: state.photos.get(state.photo.name), action }], { then });
}

export function changeRows(rows, action, options) {
  const jobs = [...Map.groupBy(rows, (row) => row.photo)].map(([photo, own]) =>
    ({ photo, rows: own, action: { ...action, ids: own.map((row) => row.id) } }));
  return jobs.length && send(jobs, options);
}

function judgeRows(rows, status) {
  const before = new Map(rows.map((row) => [row, row.status]));
  const failed = (jobs) => jobs.flatMap((job) => job.rows).forEach((row) => (row.status = before.get(row)));
  changeRows(rows, { type: "judge", status }, { failed });
  // Shown at once, so that a quick hand never meets the same defect twice.
  for (const row of rows) row.status = status;
  emit("rows");
}

export function judge(status) {
  if (!state.row) return;
  judgeRows(selectedRows(), status);
  if (status !== "unreviewed") nextToReview();
}

/** Bulk verdicts leave alone what was already judged one by one. */
export function judgeRest(rows, status) {
  const open = rows.filter((row) => row.status === "unreviewed");
  if (!open.length) return toast("Nothing here is left to review.");
  judgeRows(open, status);
  toast(`${count(open.length, "defect")} ${status}. Z undoes it.`);
}

export const judgePhoto = (status) => state.photo && judgeRest(state.photos.get(state.photo.name).rows, status);

export const relabel = (label) => changeRows(selectedRows(), { type: "relabel", label });

export function toggleComplete() {
  return state.photo && changePhoto({ type: "complete", complete: !state.photos.get(state.photo.name).complete });
}

export function undo() {
  return inTurn(() => withProgress(async (report) => {
    const step = history.pop();
    if (!step) return toast("Nothing to undo.");
    for (const [done, token] of step.tokens.entries()) {
      if (step.tokens.length > 3) report(`Undoing photo ${done + 1} of ${step.tokens.length}`, done / step.tokens.length);
      await post("undo", { token }).then(receive, (error) => (step.error = error));
    }
    const move = state.photo?.name !== step.photo.name || state.row !== step.row;
    if (step.row?.photo.rows.includes(step.row)) select(step.row, { move });
    else selectPhoto(step.photo, false);
    if (step.error) throw step.error;
  }));
}

addEventListener("beforeunload", (event) => {
  document.activeElement?.blur(); // A note that is being typed is saved on leaving its box.
  if (saving()) event.preventDefault();
});
