// The engineer's decision on a defect, and defects that no photo shows. The form closes at once, so that the next keys
// mean what they seem to, and comes back as it was typed if it cannot be saved.

import { $, attempt, fill, option } from "./dom.js";
import { send } from "./edits.js";
import { idOf, spoken } from "./format.js";
import { select } from "./navigate.js";
import { state } from "./state.js";
import { readMm, readMm2, readPercent } from "./typed.js";
import { catchUp } from "./updates.js";

const dialog = $("#assessment");
const form = dialog.querySelector("form");
const fields = form.elements;
// Each site measurement's name, how it is read, and what its box's usual unit is in the stored one.
const MEASUREMENTS = {
  width_mm: ["Width", readMm, 1],
  length_mm: ["Length", (text, name) => readMm(text, name, "m"), 1000],
  area_mm2: ["Area", readMm2, 1e6],
  depth_mm: ["Depth", readMm, 1],
  section_loss_percent: ["Section loss", readPercent, 1],
  hollow_area_mm2: ["Hollow area", readMm2, 1e6],
};
let row = null; // Null for a new defect.
let was = null; // Its assessment when the form was opened.
let escaped = false; // It was closed by Esc, which is easily pressed by mistake, so what was typed stays for next time.

function write({ measured = {}, ...decided }) {
  form.reset();
  for (const name of ["state", "reason", "action", "priority"]) fields[name].value = decided[name] ?? "";
  fields.by.value = decided.by || (localStorage.getItem("engineer") ?? "");
  [fields.critical.checked, fields.sealed.checked] = [decided.critical, measured.sealed];
  for (const [name, [, , unit]] of Object.entries(MEASUREMENTS)) {
    fields[name].value = measured[name] == null ? "" : Number((measured[name] / unit).toPrecision(10));
  }
}

function read() {
  const measured = Object.fromEntries(Object.entries(MEASUREMENTS).map(([name, [title, parse]]) => [name, parse(fields[name].value, title)]));
  const [reason, by, action, priority] = ["reason", "by", "action", "priority"].map((name) => fields[name].value.trim());
  const decided = { state: Number(fields.state.value) || null, reason, by, action, priority, critical: fields.critical.checked };
  if (decided.state && !(reason && by)) throw new Error("A state of your own needs a reason and your name: the report prints them.");
  return { ...decided, measured: { ...measured, sealed: fields.sealed.checked } };
}

function show(title) {
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".error").textContent = "";
  $("#unseen").hidden = $("#unseen").disabled = Boolean(row);
  $("#withdraw").hidden = !was || !row.sightings.length;
  escaped = false;
  dialog.showModal();
}

export function assess() {
  if (!escaped || row !== state.row) write((was = state.row.assessment) ?? {});
  row = state.row;
  show(`${spoken(row.label)} ${idOf(row)}`);
  fields.state.focus();
}

export function addUnseen() {
  if (!escaped || row) write({});
  row = was = null;
  const elements = new Set([...state.photos.values()].map((photo) => photo.element).filter(Boolean));
  fill($("#element-names"), [...elements].map((name) => option(name)));
  fill(fields.label, [...new Set(["delamination", ...state.colours.keys()])].map((label) => option(label, spoken(label))));
  fields.element.value ||= state.photo?.element ?? "";
  show("A defect that no photo shows");
}

/** Return a function that brings the form back as it is now, with the reason why. */
function keepsake() {
  const [own, title] = [row, dialog.querySelector("h2").textContent];
  const typed = [...form.querySelectorAll("[name]")].map((field) => [field, { value: field.value, checked: field.checked }]);
  return async (error) => {
    await catchUp();
    if (dialog.open) await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
    [row, was] = [own, own?.assessment ?? null]; // After a warning that another tab has decided, saving again overrules it.
    for (const [field, contents] of typed) Object.assign(field, contents);
    show(title);
    dialog.querySelector(".error").textContent = error.message;
  };
}

async function add(assessment) {
  const action = { type: "add", assessment, label: fields.label.value, element: fields.element.value.trim(), note: fields.note.value.trim() };
  const from = state.row;
  let id = null;
  await send(action, { patient: false, then: ({ added }) => (id = added) }); // Sent again, it would be added again.
  await catchUp();
  const made = state.rows.find((one) => one.id === id);
  if (made && state.row === from && document.activeElement !== $("#note")) select(made);
}

function save(assessment) {
  if (assessment?.by) localStorage.setItem("engineer", assessment.by);
  const comeBack = keepsake();
  const meanwhile = { assessment, ...(assessment?.state && { low: assessment.state, high: assessment.state }) };
  const saving = row ? send({ type: "assess", assessment, was }, { rows: [row], meanwhile }) : add(assessment);
  saving.catch((error) => error.discarded || comeBack(error));
  dialog.close();
}

dialog.oncancel = () => (escaped = true);
form.onsubmit = (event) => {
  event.preventDefault();
  attempt(dialog, () => save(event.submitter.id === "withdraw" ? null : read()));
};
