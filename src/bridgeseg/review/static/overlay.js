// Outlines over the photo, the legend that hides them, and the ruler.

import { $, el, fill } from "./dom.js";
import { colourOf, length, spoken, swatch } from "./format.js";
import { emit, on, selectedDefect, state } from "./state.js";
import { view, viewer } from "./viewer.js";

const SLEEVE_PX = 8;
const canvas = $("#overlay");
const pen = canvas.getContext("2d");
const paths = new WeakMap();
let queued = false;

export function pathThrough(lines, closed) {
  const path = new Path2D();
  for (const line of lines) {
    line.forEach(([x, y], i) => (i ? path.lineTo(x, y) : path.moveTo(x, y)));
    if (closed) path.closePath();
  }
  return path;
}

function pathOf(defect) {
  if (!paths.has(defect)) paths.set(defect, pathThrough(defect.outline.flat(), true));
  return paths.get(defect);
}

const visible = () => (state.outlines ? (state.photo?.defects ?? []) : []).filter((one) => !state.hidden.has(one.label));

/** The smallest visible defect at a point, within a fingertip's reach of its outline. */
export function defectAt([x, y]) {
  pen.resetTransform();
  pen.lineWidth = 16 / view().zoom;
  const hit = (one) => pen.isPointInPath(pathOf(one), x, y, "evenodd") || pen.isPointInStroke(pathOf(one), x, y);
  return visible().filter(hit).sort((one, other) => one.area_px - other.area_px)[0];
}

/** Stroke in a colour over a dark edge, which keeps it readable on any surface. Widths are in screen pixels. */
export function outline(path, colour, width) {
  const { zoom } = view();
  for (const [style, extra] of [["#0007", 1.5], [colour, 0]]) {
    pen.strokeStyle = style;
    pen.lineWidth = (width + extra) / zoom;
    pen.stroke(path);
  }
}

export function dot([x, y], colour, radius = 4.5) {
  const path = new Path2D();
  path.arc(x, y, radius / view().zoom, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill(path);
  outline(path, "#000", 0.5);
}

/** Corners round the selected defect: they point it out and cover none of it. */
function brackets([left, top, right, bottom], zoom) {
  const [gap, arm] = [10 / zoom, 12 / zoom];
  const corners = [[left, top, 1, 1], [right, top, -1, 1], [right, bottom, -1, -1], [left, bottom, 1, -1]];
  const lines = corners.map(([cornerX, cornerY, dx, dy]) => {
    const [x, y] = [cornerX - dx * gap, cornerY - dy * gap];
    return [[x + dx * arm, y], [x, y], [x, y + dy * arm]];
  });
  outline(pathThrough(lines), "#fff", 2);
}

/** A crack too thin on screen to show between its own edges gets a sleeve round it, so that it can be judged. */
function drawDefect(defect, colour, width, zoom) {
  const thickness = (zoom * defect.area_px) / defect.length_px;
  if (!defect.centreline.length || thickness > SLEEVE_PX) return outline(pathOf(defect), colour, width);
  const path = pathThrough(defect.centreline);
  const inside = thickness + (width > 1 ? SLEEVE_PX : SLEEVE_PX / 2);
  pen.save();
  Object.assign(pen, { lineCap: "round", lineJoin: "round", strokeStyle: colour, lineWidth: (inside + 2 * width) / zoom });
  pen.stroke(path);
  Object.assign(pen, { globalCompositeOperation: "destination-out", globalAlpha: 1, lineWidth: inside / zoom });
  pen.stroke(path);
  pen.restore();
}

function draw() {
  queued = false;
  const [{ zoom, x, y }, ratio, selected] = [view(), devicePixelRatio, selectedDefect()];
  const size = viewer.viewport.getContainerSize();
  const [width, height] = [Math.round(size.x * ratio), Math.round(size.y * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.reset();
  pen.setTransform(zoom * ratio, 0, 0, zoom * ratio, -x * zoom * ratio, -y * zoom * ratio);
  pen.lineJoin = "bevel";
  const [right, bottom] = [x + size.x / zoom, y + size.y / zoom];
  const order = [...state.colours.keys()];
  const depth = (defect) => (defect === selected ? -1 : order.indexOf(defect.label));
  for (const defect of visible().sort((one, other) => depth(other) - depth(one))) {
    const { box, status } = defect;
    if (box[0] > right || box[2] < x || box[1] > bottom || box[3] < y) continue;
    pen.globalAlpha = defect === selected || !selected ? 1 : 0.7;
    drawDefect(defect, status === "rejected" ? "#ccc" : colourOf(defect.label), defect === selected ? 1.5 : 1, zoom);
  }
  pen.globalAlpha = 1;
  if (selected && !state.tool) brackets(selected.box, zoom);
  state.tool?.draw();
  drawRuler(zoom);
}

function drawRuler(zoom) {
  const scale = state.photo?.scale;
  // On a slanted view no one bar is true everywhere, so it stays in pixels.
  const mm = scale && !scale.homography;
  const perScreenPx = (mm ? scale.mm_per_px : 1) / zoom;
  const decade = 10 ** Math.floor(Math.log10(130 * perScreenPx));
  const size = [5, 2, 1].find((step) => step * decade <= 130 * perScreenPx) * decade;
  const text = state.photo ? length(size, mm) : "";
  if ($("#ruler").textContent !== text) $("#ruler").textContent = text;
  $("#ruler").style.width = state.photo ? `${size / perScreenPx}px` : 0;
}

function drawLegend() {
  const present = new Set(state.photo?.defects.map((one) => one.label));
  const toggle = (label) => {
    if (!state.hidden.delete(label)) state.hidden.add(label);
    drawLegend();
    emit("view");
  };
  fill($("#legend"), [...present].sort().map((label) =>
    el("button", { "aria-pressed": !state.hidden.has(label), title: "Show or hide", onclick: () => toggle(label) }, swatch(label), spoken(label))));
  $("#outlines").ariaPressed = state.outlines;
}

export function toggleOutlines() {
  state.outlines = !state.outlines;
  drawLegend();
  emit("view");
}

on("photo", drawLegend);
on("view photo selection", () => {
  // Once per frame and within the viewer's own frame, so outlines never trail the photo.
  if (!queued) queueMicrotask(draw);
  queued = true;
});
