// The panel on the right: the selected defect's sizes, grade and note, and the facts of its photo.

import { changePhoto, changeRows, judgePhoto, relabel, toggleComplete } from "./actions.js";
import { $, el, fill } from "./dom.js";
import { area, count, length, number, spoken, stateBadge, swatch, width } from "./format.js";
import { on, selectedDefect, selectedRows, state } from "./state.js";

const STATUSES = { unreviewed: "To review", accepted: "Accepted", rejected: "Rejected", drawn: "Drawn" };
const note = $("#note");
let noted = null; // The row that the text in the note box belongs to.

const table = (entries) => el("dl", {}, entries.filter(([, value]) => value).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));

function sizes(defect, mm) {
  const size = (name, show) => {
    const value = defect[`${name}_${mm ? "mm" : "px"}`];
    return value != null && show(value, mm);
  };
  const interval = ([low, high]) => `${low.toFixed(mm ? 2 : 1)} to ${width(high, mm)}`;
  return table([
    ["Width, median", size("width", width)],
    ["90% interval", size("width_interval", interval)],
    ["Width, largest", size("max_width", width)],
    ["Length", size("length", length)],
    ["Across", defect.length_px == null && size("diameter", length)],
    ["Spacing", size("spacing", length)],
    ["Area", area(mm ? defect.area_mm2 : defect.area_px, mm)],
    ["On the cable", defect.along_m != null && `${defect.along_m.toFixed(2)} m, ${defect.clock.toFixed(1)} o'clock`],
    ["Confidence", defect.confidence != null && `${Math.round(defect.confidence * 100)}%`],
  ]);
}

function profile(defect, scale) {
  const points = defect.width_profile_px;
  if (points.length < 2) return null;
  const [end, widest] = [points.at(-1)[0], Math.max(...points.map(([, across]) => across))];
  const mm = scale && !scale.homography;
  const factor = mm ? scale.mm_per_px : 1;
  const curve = points.map(([along, across]) => `${(100 * along) / (end || 1)},${100 - (95 * across) / (widest || 1)}`);
  return el("figure", {},
    el("figcaption", {}, el("span", {}, "Width along its length"), el("span", {}, `up to ${width(Math.min(widest, defect.max_width_px) * factor, mm)}`)),
    el("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Width profile" },
      el("path", { d: `M-5,105L-5,${curve[0].split(",")[1]}L${curve.join("L")}H105V105Z` })),
    el("figcaption", {}, el("span", {}, "0"), el("span", {}, length(end * factor, mm))));
}

function gradeBox(grade) {
  return grade && el("div", { class: "rule" },
    stateBadge(grade, "Suggested condition state ") || el("span", { class: "state" }, "Not graded"),
    grade.note && el("span", {}, grade.note),
    el("span", {}, grade.rule),
    grade.references.map((text) => el("small", {}, `Above ${text}`)));
}

function drawDefect() {
  const [defect, chosen] = [selectedDefect(), selectedRows().length];
  $("#accept").disabled = $("#reject").disabled = !state.row;
  $("#defect").hidden = !state.row;
  if (!defect) return;
  const { scale } = state.photo;
  const title = chosen > 1 ? [el("h2", {}, `${count(chosen, "defect")} selected`)] : [
    swatch(defect.label),
    el("h2", {}, spoken(defect.label)),
    el("span", { class: "dim" }, `#${defect.id}`),
    el("span", { class: "gap" }),
    el("span", { id: "status", class: state.row.status }, STATUSES[state.row.status]),
  ];
  fill($("#defect-head"), title);
  fill($("#sizes"), chosen === 1 && [sizes(defect, defect.area_mm2 != null), profile(defect, scale), gradeBox(defect.grade)]);
  fill($("#classes"), [...state.colours.keys()].map((label, i) =>
    el("button", { "aria-pressed": label === defect.label, onclick: () => relabel(label) }, swatch(label), spoken(label), i < 9 && el("kbd", {}, `${i + 1}`))));
  note.hidden = chosen > 1;
  if (document.activeElement !== note) [note.value, noted] = [defect.note, state.row];
}

function drawPhoto() {
  const { photo } = state;
  if (!photo) return;
  const summary = state.photos.get(photo.name);
  const open = summary.rows.filter((row) => row.status === "unreviewed").length;
  const complete = el("input", { type: "checkbox", id: "complete", onchange: toggleComplete });
  complete.checked = summary.complete;
  fill($("#photo"),
    el("h2", {}, photo.name),
    table([
      ["Scale", photo.scale ? `${number(photo.scale.mm_per_px)} mm/px, ${photo.scale.source}` : "None: sizes are in pixels"],
      ["Element", photo.element],
      ["Taken", photo.taken?.replace("T", " ").slice(0, 16)],
    ]),
    photo.scale?.source === "two points" && el("button", { onclick: () => changePhoto({ type: "scale" }) }, "Remove this scale"),
    photo.notes.map((text) => el("p", { class: "warning" }, text)),
    open > 0 && el("div", { class: "line" },
      el("button", { onclick: () => judgePhoto("accepted") }, `Accept ${open} left`),
      el("button", { onclick: () => judgePhoto("rejected") }, `Reject ${open} left`)),
    el("label", { class: "line", title: "Training then takes everything unmarked in this photo as sound." },
      complete, "Nothing is missing here", el("kbd", {}, "C")));
}

// Saved on leaving the box, which any click or Enter does.
note.addEventListener("change", () => changeRows([noted], { type: "note", text: note.value }));
note.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  note.blur();
});
on("selection", () => note.blur());
on("photo selection rows", drawDefect);
on("photo rows", drawPhoto);
