// The list on the left. Only the rows in sight exist in the page, so its length does not matter.

import { $, $$, el, fill } from "./dom.js";
import { count, idOf, sizeOf, spoken, stateBadge, swatch, whole } from "./format.js";
import { pick, selectPhoto } from "./navigate.js";
import { counts, worstIn } from "./queue.js";
import { rowsIn } from "./register.js";
import { drawOn, on, state } from "./state.js";

const ROW_PX = 48;
const MARKS = { accepted: "✓", rejected: "✕", drawn: "✎", doubtful: "?", unreviewed: "" };
const list = $("#list");

const items = () => (state.tab === "photos" ? state.photoQueue : state.queue);
const current = () => (state.tab === "photos" ? state.photo : state.row);
const mark = (status) => el("span", { class: `mark ${status}`, title: status }, MARKS[status]);

function whereSeen({ sightings, merged }) {
  const photos = new Set(sightings.map(({ photo }) => photo.name));
  return photos.size > 1 ? count(photos.size, "photo") : ([...photos][0] ?? (merged ? (merged.element ?? "no photo") : "saving"));
}

function defectRow(row) {
  return el("div", { "data-key": row.key, "data-status": row.status, onclick: (event) => pick(row, event) },
    swatch(row.label),
    el("div", {},
      el("span", {}, row.assessment?.critical && el("b", { class: "critical", title: "Critical finding" }, "⚑ "), `${spoken(row.label)} `, el("small", {}, sizeOf(row))),
      el("p", {}, el("small", {}, `${idOf(row)}${row.note ? " · note" : ""} · `), el("small", { class: "tail" }, el("bdi", {}, whereSeen(row))), stateBadge(row))),
    mark(row.status));
}

function photoRow(photo) {
  const [rows, worst] = [rowsIn(photo).filter(counts), worstIn(photo)];
  const open = rows.filter((row) => row.status === "unreviewed").length;
  const summary = [photo.surface?.id, rows.length ? count(rows.length, "defect") : "No defects", open && `${whole(open)} to review`];
  return el("div", { "data-key": photo.name, onclick: () => selectPhoto(photo) },
    el("div", {},
      el("span", { title: photo.name }, photo.warnings.length > 0 && el("b", { class: "warning", title: photo.warnings.join("; ") }, "⚠ "), photo.name),
      el("p", {}, el("small", {}, summary.filter(Boolean).join(" · ")), worst && stateBadge(worst))),
    mark(!open && (photo.sightings.size || photo.complete) ? "accepted" : "unreviewed"));
}

function draw() {
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_PX) - 4);
  const nodes = items().slice(first, first + Math.ceil(list.clientHeight / ROW_PX) + 8).map((item, i) => {
    const node = state.tab === "photos" ? photoRow(item) : defectRow(item);
    Object.assign(node, { className: "row", role: "option", ariaSelected: item === current() || state.others.has(item) });
    Object.assign(node.style, { top: `${(first + i) * ROW_PX}px`, height: `${ROW_PX}px` });
    return node;
  });
  $("#rows").style.height = `${items().length * ROW_PX}px`;
  fill($("#rows"), items().length ? nodes : el("p", { class: "dim" }, `No ${state.tab} to list.`));
}

function drawTotals() {
  let [open, doubtful] = [0, 0];
  for (const { status } of state.rows) {
    open += status === "unreviewed";
    doubtful += status === "doubtful";
  }
  const all = state.rows.length - doubtful;
  $("#done").value = all ? 1 - open / all : 0;
  $("#tally").textContent = `${whole(all - open)} of ${whole(all)} reviewed`;
  $("#linking").hidden = !state.linking || state.surfaces.size > 0;
  $("#doubtful").hidden = !doubtful;
  fill($("#doubtful"), `${whole(doubtful)} doubtful`);
  $("#listed").textContent = count(items().length, state.tab.slice(0, -1));
  for (const tab of $$("#tabs [role=tab]")) tab.ariaSelected = tab.value === state.tab;
}

function scrollToCurrent() {
  const place = items().indexOf(current());
  const margin = list.clientHeight > 5 * ROW_PX ? 2 * ROW_PX : 0;
  $("#rows").style.height = `${items().length * ROW_PX}px`;
  if (place >= 0) {
    list.scrollTop = Math.min(place * ROW_PX, Math.max(list.scrollTop, (place + 1) * ROW_PX + margin - list.clientHeight));
  }
}

export function reveal() {
  scrollToCurrent();
  draw();
}

list.addEventListener("scroll", draw);
new ResizeObserver(draw).observe(list);
drawOn("rows selection", draw);
drawOn("rows job", drawTotals);
on("selection", scrollToCurrent);
