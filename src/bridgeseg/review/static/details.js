// The panel on the right: the selected defect's sizes, state and views, and the facts of the chosen photo.

import { splitOff } from "./actions.js";
import { get } from "./api.js";
import { kindOf } from "./comparison.js";
import { $, el, facts, fill } from "./dom.js";
import { area, count, idOf, length, number, sizeOf, spoken, stateBadge, swatch, width } from "./format.js";
import { showView } from "./navigate.js";
import { drawOn, selectedRows, shapeOf, state } from "./state.js";

const STATUSES = { unreviewed: "To review", accepted: "Accepted", rejected: "Rejected", drawn: "Drawn", doubtful: "Doubtful" };
const united = new WeakMap(); // A row's `merged` to the defect in full, or to null while that is on its way.

/** The defect as all its views and the site measurements give it: { defect, grade, suggested }. */
function inFull(row) {
  if (!row.merged) {
    const shape = shapeOf(row);
    return shape && { defect: shape, grade: state.picture.grades[shape.id] };
  }
  const { merged, id } = row;
  if (!united.has(merged)) {
    united.set(merged, null);
    get("defect", { id }).then((reply) => (united.set(merged, reply), drawDefect()), () => united.delete(merged));
  }
  return united.get(merged);
}

function sizes(defect, mm) {
  const size = (name, show) => {
    const value = defect[`${name}_${mm ? "mm" : "px"}`];
    return value != null && show(value, mm);
  };
  const interval = ([low, high]) => low < high && `${width(low, mm).split(" ")[0]} to ${width(high, mm)}`;
  const extent = mm ? defect.area_mm2 : defect.area_px;
  return facts([
    ["Width, median", size("width", width)],
    ["Width, largest", size("max_width", width)],
    ["90% interval", size("max_width_interval", interval)],
    ["Length", size("length", length)],
    ["Across", defect.length_px == null && size("diameter", length)],
    ["Spacing", size("spacing", length)],
    ["Area", extent && area(extent, mm)],
    ["On the cable", defect.clock != null && `${defect.along_m == null ? "" : `${defect.along_m.toFixed(2)} m, `}${defect.clock.toFixed(1)} o'clock`],
    ["Confidence", defect.confidence != null && `${Math.round(defect.confidence * 100)}%`],
  ]);
}

function profile(defect, scale) {
  const points = defect?.width_profile_px ?? [];
  if (points.length < 2) return null;
  const [end, widest] = [points.at(-1)[0], Math.max(...points.map(([, across]) => across))];
  const mm = scale && !scale.homography;
  const factor = mm ? scale.mm_per_px : 1;
  const curve = points.map(([along, across]) => `${(100 * along) / (end || 1)},${100 - (95 * across) / (widest || 1)}`);
  return el("figure", {},
    el("figcaption", {}, el("span", {}, "Width along it, in this photo"), el("span", {}, `up to ${width(widest * factor, mm)}`)),
    el("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Width profile" },
      el("path", { d: `M-5,105L-5,${curve[0].split(",")[1]}L${curve.join("L")}H105V105Z` })),
    el("figcaption", {}, el("span", {}, "0"), el("span", {}, length(end * factor, mm))));
}

function gradeBox(grade, heading) {
  if (!grade) return null;
  const { finding, note, clause, references, hint } = grade[state.units];
  return el("div", { class: "rule", "data-key": heading },
    stateBadge(grade, `${heading} `) || el("span", { class: "state" }, "Not graded"),
    [finding, note].map((text) => text && el("span", {}, text)),
    [clause, ...references.map((text) => `Above ${text}`), hint && `To check: ${hint}`].map((text) => text && el("small", {}, text)));
}

function decisionBox({ state: decided, reason, by, action, priority, critical, measured }) {
  return el("div", { class: "rule", id: "decision", "data-key": "decision" },
    critical && el("b", { class: "critical" }, "⚑ Critical finding"),
    decided && stateBadge({ low: decided, high: decided }, "Engineer's condition state "),
    reason && el("span", {}, reason),
    facts([
      ["Gauged width", measured.width_mm != null && width(measured.width_mm, true)],
      ["Measured length", measured.length_mm != null && length(measured.length_mm, true)],
      ["Measured area", measured.area_mm2 != null && area(measured.area_mm2, true)],
      ["Depth", measured.depth_mm != null && length(measured.depth_mm, true)],
      ["Section loss", measured.section_loss_percent != null && `${number(measured.section_loss_percent)}%`],
      ["Hollow area", measured.hollow_area_mm2 != null && area(measured.hollow_area_mm2, true)],
      ["Sealed", measured.sealed && "Yes"],
      ["Action", action],
      ["Priority", priority],
      ["By", by],
    ]));
}

function lastTime(change) {
  return change && el("div", { class: "rule", id: "last-time", "data-key": "last time" },
    el("b", {}, `Since last time: ${kindOf(change)}`),
    [change.reason, change.rejected_before && "It was rejected then.", change.state_before && `It was CS${change.state_before}.`,
      change.note_before && `Note then: ${change.note_before}`].map((text) => text && el("span", {}, text)));
}

function views(row) {
  return row.sightings.length > 1 && el("div", { id: "views", "data-key": "views" },
    el("span", { class: "dim" }, `Seen ${row.sightings.length} times`),
    row.sightings.map((one) => el("div", { class: "line", "data-key": `${one.photo.name} ${one.id}` },
      el("button", { class: "tail", "aria-pressed": one.photo === state.photo && !state.picture?.isMap, title: sizeOf(one), onclick: () => showView(one.photo) }, el("bdi", {}, `${one.photo.name} #${one.id}`)),
      el("button", { title: "This is another defect", onclick: () => splitOff(row, one) }, "Split off"))));
}

function drawDefect() {
  const [{ row, picture }, chosen] = [state, selectedRows().length];
  $("#defect").hidden = !row;
  if (!row) return;
  fill($("#defect-head"), chosen > 1 ? el("h2", {}, `${count(chosen, "defect")} selected`) : [
    swatch(row.label),
    el("h2", {}, spoken(row.label)),
    el("span", { class: "dim" }, idOf(row)),
    el("span", { class: "gap" }),
    el("span", { id: "status", class: row.status }, STATUSES[row.status]),
  ]);
  const { defect, grade, suggested } = inFull(row) ?? {};
  fill($("#sizes"), chosen === 1 && [
    defect && sizes(defect, row.mm),
    row.assessment && decisionBox(row.assessment),
    suggested ? [gradeBox(grade, "By the site measurements:"), gradeBox(suggested, "By the photos:")] : gradeBox(grade, "Suggested condition state"),
    lastTime(state.comparison?.byId.get(row.id)),
    views(row),
    !picture?.isMap && profile(shapeOf(row), picture?.scale),
  ]);
}

function drawClasses() {
  fill($("#classes"), [...state.colours.keys()].map((label, i) =>
    el("button", { "data-command": "class", "data-key": label, value: label, "aria-pressed": label === state.row?.label },
      swatch(label), spoken(label), i < 9 && el("kbd", {}, `${i + 1}`))));
}

function drawPhoto() {
  const { photo } = state;
  const full = state.picture?.of === photo ? state.picture : null;
  fill($("#photo-name bdi"), state.picture?.isMap ? `Map of ${state.picture.of.id}` : photo?.name);
  fill($("#photo"), photo && [
    el("h2", {}, photo.name),
    facts([
      ["Scale", full && (full.scale ? `${number(full.scale.mm_per_px)} mm/px, ${full.scale.source}` : "None: sizes are in pixels")],
      ["Element", photo.element],
      ["Surface", photo.surface && `${photo.surface.id}, ${photo.surface.photos.length > 1 ? count(photo.surface.photos.length, "photo") : "linked to no other photo"}`],
      ["Checked", photo.complete && "Nothing is missing"],
      ["Taken", full?.taken?.replace("T", " ").slice(0, 16)],
    ]),
    (state.picture?.notes ?? []).map((text) => el("p", { class: "warning" }, text)),
  ]);
}

drawOn("picture selection rows comparison", drawDefect);
drawOn("picture selection rows", drawPhoto);
drawOn("selection rows classes", drawClasses);
