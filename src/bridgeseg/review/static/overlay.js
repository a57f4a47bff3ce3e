// Outlines over the photo or the map.

import { kindOf } from "./comparison.js";
import { $ } from "./dom.js";
import { colourOf } from "./format.js";
import { counts } from "./queue.js";
import { on, rowOf, shapeOf, state } from "./state.js";
import { view, viewer } from "./viewer.js";

const SLEEVE_PX = 8;
const canvas = $("#overlay");
const pen = canvas.getContext("2d");
const paths = new WeakMap();
let queued = false;
let drawnRows = "";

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

const visible = () => (state.outlines ? (state.picture?.defects ?? []) : []).filter((one) => rowOf(one) && !state.hidden.has(one.label));

const rowsInSight = () => visible().map((one) => rowOf(one)).map(({ key, label, status }) => [key, label, status]).join();

/** The smallest visible defect at a point, within a fingertip's reach of its outline. */
export function defectAt([x, y]) {
  pen.resetTransform();
  pen.lineWidth = 16 / view().zoom;
  const hit = (one) => pen.isPointInPath(pathOf(one), x, y, "evenodd") || pen.isPointInStroke(pathOf(one), x, y);
  return visible().filter(hit).sort((one, other) => one.area_px - other.area_px)[0];
}

/** On the map: the photo that shows a point from nearest. The server lists those first. */
export function photoAt([x, y]) {
  pen.resetTransform();
  return state.photos.get(state.picture.photos.find(({ footprint }) => pen.isPointInPath(pathThrough([footprint], true), x, y))?.photo);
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
  Object.assign(pen, { lineCap: pen.getLineDash().length ? "butt" : "round", lineJoin: "round", strokeStyle: colour, lineWidth: (inside + 2 * width) / zoom });
  pen.stroke(path);
  pen.setLineDash([]);
  Object.assign(pen, { globalCompositeOperation: "destination-out", globalAlpha: 1, lineCap: "round", lineWidth: inside / zoom });
  pen.stroke(path);
  pen.restore();
}

/** On the map a crack is coloured by its width. */
function drawWidths({ stretches }, width) {
  for (const [colour, own] of Map.groupBy(stretches, ([colour]) => colour)) outline(pathThrough(own.map(([, line]) => line)), colour, width);
}

/** The map's ground: where each photo lies, what none has seen, and what has changed since last time. */
function drawGround(zoom) {
  pen.fillStyle = "#8889";
  for (const [left, top, right, bottom] of state.picture.gaps) pen.fillRect(left, top, right - left, bottom - top);
  for (const change of state.comparison?.changes ?? []) {
    if (change.surface !== state.picture.of.id || kindOf(change) === "unchanged") continue;
    Object.assign(pen, { strokeStyle: "#fffa", lineWidth: 12 / zoom });
    pen.stroke(pathThrough(change.marks));
  }
  for (const { photo, footprint } of state.picture.photos) {
    Object.assign(pen, { strokeStyle: photo === state.photo.name ? "#6cb2ff" : "#fff4", lineWidth: 1 / zoom });
    pen.stroke(pathThrough([footprint], true));
  }
}

function draw() {
  [queued, drawnRows] = [false, rowsInSight()];
  const [{ zoom, x, y }, ratio, selected] = [view(), devicePixelRatio, shapeOf(state.row)];
  const size = viewer.viewport.getContainerSize();
  const [width, height] = [Math.round(size.x * ratio), Math.round(size.y * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.reset();
  pen.setTransform(zoom * ratio, 0, 0, zoom * ratio, -x * zoom * ratio, -y * zoom * ratio);
  pen.lineJoin = "bevel";
  const [right, bottom] = [x + size.x / zoom, y + size.y / zoom];
  const order = [...state.colours.keys()];
  const depth = (defect) => (defect === selected ? -1 : order.indexOf(defect.label));
  if (state.picture?.isMap && state.outlines) drawGround(zoom);
  for (const defect of visible().sort((one, other) => depth(other) - depth(one))) {
    const [{ box }, row] = [defect, rowOf(defect)];
    const chosen = row === state.row || state.others.has(row);
    if (box[0] > right || box[2] < x || box[1] > bottom || box[3] < y) continue;
    pen.globalAlpha = chosen || !selected ? 1 : 0.7;
    pen.setLineDash(row.status === "doubtful" ? [5 / zoom, 5 / zoom] : []);
    if (defect.stretches?.length && counts(row)) drawWidths(defect, chosen ? 4 : 2.5);
    else drawDefect(defect, row.status === "rejected" ? "#ccc" : colourOf(row.label), chosen ? 1.5 : 1, zoom);
    pen.setLineDash([]);
    if (chosen && !state.tool?.draw) brackets(box, zoom);
  }
  pen.globalAlpha = 1;
  for (const { photo, lines, closed } of state.sketches) if (photo === state.picture?.of) outline(pathThrough(lines, closed), "#fff", 1.5);
  if (state.picture) state.tool?.draw?.();
}

/** Once per frame and within the viewer's own frame, so outlines never trail the photo. */
function drawSoon() {
  if (!queued) queueMicrotask(draw);
  queued = true;
}

on("view picture selection comparison", drawSoon);
on("rows", () => drawnRows !== rowsInSight() && drawSoon()); // Most saves are of a photo that has been left.
