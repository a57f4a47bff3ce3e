// The job: which folders to inspect, as which elements and at what scale; and the photos that were removed.

import { get, post } from "./api.js";
import { $, attempt, el, fill, option } from "./dom.js";
import { send } from "./edits.js";
import { chooseFolder } from "./folders.js";
import { count, spoken } from "./format.js";
import { offerElements, renameElement, saveStructure, showStructure } from "./structure.js";
import { readMm } from "./typed.js";
import { catchUp } from "./updates.js";

const dialog = $("#setup");
const fields = $("#order").elements;
const chosen = new Map(); // Path to { parts, refused }. A part is one folder with photos: { folder, photos, element, material }.
let materials = [];

// The unit of a bare number, and how many mm the server's unit is.
const SCALES = { marker_mm: ["mm", 1], distance_m: ["m", 1000], mm_per_px: ["mm", 1] };

const allParts = () => [...chosen.values()].flatMap(({ parts }) => parts);

function partRow(part) {
  const rename = () => {
    const old = part.element;
    part.element = name.value.trim();
    renameElement(old, part.element, allParts().map((one) => one.element));
  };
  const name = el("input", { value: part.element, "aria-label": `Element of ${part.shown}`, oninput: rename });
  const material = el("select", { "aria-label": `Material of ${part.shown}`, onchange: () => (part.material = material.value) },
    materials.map((one) => option(one, spoken(one))));
  material.value = part.material ??= materials[0];
  return el("div", { class: "part", "data-key": part.folder }, el("span", {}, part.shown, el("small", {}, ` ${count(part.photos, "file")}`)), name, material);
}

function drawChosen() {
  const forget = (path) => (chosen.delete(path), drawChosen());
  fill($("#chosen"), [...chosen].map(([path, { parts }]) => el("div", { "data-key": path },
    el("div", { class: "line" }, el("b", {}, path), el("span", { class: "gap" }), el("button", { type: "button", onclick: () => forget(path) }, "Leave out")),
    el("div", { class: "part dim" }, ["Folder", "Element", "Material"].map((text) => el("span", {}, text))),
    parts.map(partRow))));
  const photos = allParts().reduce((sum, part) => sum + part.photos, 0);
  $("#start").hidden = $("#scale-choice").hidden = !photos;
  $("#start").textContent = `Inspect ${count(photos, "file")}`;
}

async function listElements({ path, uploaded, refused = [] }) {
  const found = await post("folders/elements", { path, uploaded });
  chosen.delete(found.path);
  drawChosen(); // Its rows are made anew, since they hold their parts.
  chosen.set(found.path, { parts: found.parts, refused });
  drawChosen();
  offerElements(found.parts.map((part) => part.element));
}

async function drawFacts() {
  const facts = await get("setup");
  materials = facts.materials;
  const restore = (identity) => attempt(dialog, () => send({ type: "restore", identity }, { patient: false }).then(drawFacts));
  $("#removed").hidden = !facts.removed.length;
  fill($("#removed div"), facts.removed.map(([identity, name]) => el("p", { class: "line", "data-key": identity },
    name, el("span", { class: "gap" }), el("button", { type: "button", onclick: () => restore(identity) }, "Bring back"))));
  return facts;
}

export async function showSetup(message = "") {
  if (!dialog.open) await showStructure(await drawFacts());
  if (!dialog.open) dialog.showModal();
  drawChosen();
  dialog.querySelector(".error").textContent = message;
}

export async function addFolder(folder) {
  await showSetup();
  await attempt(dialog, () => listElements(folder));
}

function readScale() {
  const kind = fields.scale.value;
  if (!kind) return {};
  const mm = readMm(fields.size.value, "Scale", SCALES[kind][0]);
  if (!mm) throw new Error("Type the size that gives the scale, or choose no scale.");
  return { [kind]: mm / SCALES[kind][1] };
}

async function start() {
  const scale = readScale();
  const parts = allParts().map(({ folder, element, material }) => ({ folder, element, material }));
  await saveStructure();
  await post("job", { folders: [...chosen.keys()], parts, scale, refused: [...chosen.values()].flatMap((one) => one.refused) });
  chosen.clear();
  $("#order").reset(); // The next folder may be from another camera.
  fields.size.hidden = true;
  dialog.close();
  catchUp();
}

async function close(event) {
  event.preventDefault();
  // What cannot be saved is said once. It stays in the form, so closing again loses nothing.
  const warned = dialog.querySelector(".error").textContent;
  if ((await attempt(dialog, saveStructure)) || warned) dialog.close();
}

$("#choose-folder").onclick = () => chooseFolder("Choose a folder of photos", (path) => listElements({ path }));
$("#add").onclick = () => $("#files").click();
$("#start").onclick = () => attempt(dialog, start);
$("#order").onsubmit = (event) => event.preventDefault();
$("#close-setup").onclick = dialog.oncancel = close;
fields.scale.onchange = () => {
  fields.size.hidden = !fields.scale.value;
  fields.size.placeholder = SCALES[fields.scale.value]?.[0];
};
