// The structure's details, as every report prints them. Each box is saved on leaving it.

import { post } from "./api.js";
import { $, $$, attempt, el, option } from "./dom.js";
import { state } from "./state.js";

const form = $("#structure");
const UNITS = { "": "Unit", m2: "m²", m: "m", ft2: "ft²", ft: "ft", each: "each" };
const unsaved = new Set(); // Names of the boxes that were changed. Only these are sent, so another tab's stay.
const offered = new Set(); // Rows that were made from folders, and not touched since.
let logo = null;
let last = Promise.resolve();

function addElement(element) {
  const box = (name, label, more) => el("input", { "data-name": name, value: element[name] ?? "", placeholder: label, "aria-label": `${label} of element`, ...more });
  const menu = (name, label, choices) => Object.assign(
    el("select", { "data-name": name, "aria-label": `${label} of element` }, Object.entries(choices).map((choice) => option(...choice))),
    { value: element[name] ?? Object.keys(choices)[0] });
  const row = el("div", { class: "element" },
    box("name", "Name"), box("number", "Number", { inputmode: "numeric" }), box("total", "Total", { inputmode: "decimal" }),
    menu("unit", "Unit", UNITS), menu("along", "Direction", { horizontal: "Horizontal", vertical: "Vertical" }), box("parent", "Parent", { type: "hidden" }),
    el("button", { type: "button", "aria-label": "Remove element", onclick: () => (row.remove(), changed("elements")) }, "✕"));
  $("#elements").append(row);
  return row;
}

const readElement = (row) => Object.fromEntries([...row.querySelectorAll("[data-name]")].map((field) => [field.dataset.name, field.value]));

/** Offer a row for each of these elements that has none. */
export function offerElements(names) {
  const rows = $$("#elements .element");
  const present = new Set(rows.map((row) => readElement(row).name.toLowerCase()));
  for (const name of new Set(names)) if (name && !present.has(name.toLowerCase())) offered.add(addElement({ name }));
}

/** A folder's element has been given another name, and its row follows unless another folder still has the old one. */
export function renameElement(old, name, inUse) {
  const row = $$("#elements .element").find((one) => readElement(one).name === old);
  const keep = !row || inUse.includes(old) || [...state.photos.values()].some((photo) => photo.element === old);
  if (!keep && offered.has(row)) row.remove();
  else if (!keep && name && !$$("#elements .element").some((one) => readElement(one).name === name)) {
    row.firstChild.value = name;
    changed("elements");
  }
  offerElements([name]);
}

function drawLogo(base64) {
  $("#logo").hidden = $("#remove-logo").hidden = !base64;
  if (base64) $("#logo").src = `data:image/png;base64,${base64}`;
}

export function showStructure({ structure, units }) {
  const stored = { ...structure, units };
  for (const field of $$("#structure [name]")) if (!unsaved.has(field.name)) field.value = stored[field.name] ?? "";
  if (!unsaved.has("elements")) {
    $("#elements").replaceChildren();
    structure.elements.forEach(addElement);
    offerElements([...state.photos.values()].map((photo) => photo.element));
  }
  drawLogo(structure.logo);
}

function valueOf(name) {
  if (name === "logo") return logo;
  if (name !== "elements") return form.elements[name].value;
  // A row that was only offered says nothing yet.
  return $$("#elements .element").filter((row) => !offered.has(row)).map(readElement).filter((one) => one.name || one.number || one.total);
}

async function save() {
  const sent = Object.fromEntries([...unsaved].map((name) => [name, valueOf(name)]));
  if (!unsaved.size) return;
  const { structure } = await post("structure", sent);
  for (const [name, value] of Object.entries(sent)) if (JSON.stringify(valueOf(name)) === JSON.stringify(value)) unsaved.delete(name);
  drawLogo(structure.logo);
}

export const saveStructure = () => (last = last.then(save, save));

function changed(name) {
  unsaved.add(name);
  attempt($("#setup"), saveStructure);
}

const nameOf = (field) => (field.closest(".element") ? "elements" : field.name);
form.addEventListener("input", ({ target }) => {
  offered.delete(target.closest(".element"));
  if (nameOf(target)) unsaved.add(nameOf(target));
});
form.addEventListener("change", ({ target }) => nameOf(target) && changed(nameOf(target)));
form.onsubmit = (event) => event.preventDefault();
$("#add-element").onclick = () => addElement({}).firstChild.focus();
$("#choose-logo").onclick = () => $("#logo-file").click();
$("#remove-logo").onclick = () => ((logo = ""), changed("logo"));
$("#logo-file").onchange = ({ target }) => {
  const reader = new FileReader();
  reader.onload = () => ((logo = reader.result.split(",")[1]), changed("logo"));
  if (target.files.length) reader.readAsDataURL(target.files[0]);
};
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
