// The list on the left. Only the rows in sight exist in the page, so its length does not matter.

import { $, el, fill } from "./dom.js";
import { area, count, length, spoken, stateBadge, swatch, whole, width } from "./format.js";
import { select, selectPhoto } from "./navigate.js";
import { on, selectedRows, state } from "./state.js";

const ROW_PX = 48;
const MARKS = { accepted: "✓", rejected: "✕", drawn: "✎", unreviewed: "" };
const list = $("#list");

const items = () => (state.tab === "photos" ? state.photoQueue : state.queue);
const current = () => (state.tab === "photos" ? state.photos.get(state.photo?.name) : state.row);
const mark = (status) => el("span", { class: `mark ${status}`, title: status }, MARKS[status]);

function defectRow(row) {
  const { mm, name } = row.photo;
  const size = row.width === null ? area(row.area, mm) : `${width(row.width, mm)} × ${length(row.length, mm)}`;
  return el("div", { "data-status": row.status, onclick: (event) => select(row, { extend: event.shiftKey }) },
    swatch(row.label),
    el("div", {},
      el("span", {}, `${spoken(row.label)} `, el("small", {}, size)),
      el("p", {}, el("small", { title: name }, `#${row.id} · ${name}`), stateBadge(row))),
    mark(row.status));
}

function photoRow(photo) {
  const kept = photo.rows.filter((row) => row.status !== "rejected").length;
  const open = photo.rows.filter((row) => row.status === "unreviewed").length;
  const summary = (kept ? count(kept, "defect") : "No defects") + (open ? ` · ${whole(open)} to review` : "");
  return el("div", { onclick: () => selectPhoto(photo) },
    el("div", {},
      el("span", { title: photo.name }, photo.name),
      el("p", {}, el("small", {}, summary), photo.worst && stateBadge(photo.worst))),
    mark(!open && (photo.rows.length || photo.complete) ? "accepted" : "unreviewed"));
}

function draw() {
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_PX) - 4);
  const chosen = new Set(state.tab === "photos" ? [current()] : selectedRows());
  const nodes = items().slice(first, first + Math.ceil(list.clientHeight / ROW_PX) + 8).map((item, i) => {
    const node = state.tab === "photos" ? photoRow(item) : defectRow(item);
    Object.assign(node, { className: "row", role: "option", ariaSelected: chosen.has(item) });
    Object.assign(node.style, { top: `${(first + i) * ROW_PX}px`, height: `${ROW_PX}px` });
    return node;
  });
  $("#rows").style.height = `${items().length * ROW_PX}px`;
  fill($("#rows"), items().length ? nodes : el("p", { class: "dim" }, `No ${state.tab} to list.`));
}

function drawTotals() {
  let [all, open] = [0, 0];
  for (const { rows } of state.photos.values()) {
    all += rows.length;
    for (const row of rows) open += row.status === "unreviewed";
  }
  $("#done").value = all ? 1 - open / all : 0;
  $("#tally").textContent = `${whole(all - open)} of ${whole(all)} reviewed`;
  $("#listed").textContent = count(items().length, state.tab.slice(0, -1));
  for (const tab of $("#tabs").children) tab.ariaSelected = tab.value === state.tab;
}

export function reveal() {
  const place = items().indexOf(current());
  const margin = list.clientHeight > 5 * ROW_PX ? 2 * ROW_PX : 0;
  $("#rows").style.height = `${items().length * ROW_PX}px`;
  if (place >= 0) {
    list.scrollTop = Math.min(place * ROW_PX, Math.max(list.scrollTop, (place + 1) * ROW_PX + margin - list.clientHeight));
  }
  draw();
}

list.addEventListener("scroll", draw);
new ResizeObserver(draw).observe(list);
on("rows", draw);
on("rows", drawTotals);
on("selection", reveal);
on("photo", () => state.tab === "photos" && reveal());
