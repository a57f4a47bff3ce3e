// What clicks and drags on the photo do: select, draw a line or an area, move vertices, set the scale.

import { changePhoto } from "./actions.js";
import { $, toast } from "./dom.js";
import { colourOf } from "./format.js";
import { chainOfLine, chainOfRing, distance, grab, move, pointsOf, remove } from "./handles.js";
import { select } from "./navigate.js";
import { defectAt, dot, outline, pathThrough } from "./overlay.js";
import { emit, on, selectedDefect, state } from "./state.js";
import { pointAt, view, viewer } from "./viewer.js";

const REACH_PX = 10; // On screen.
const form = $("#hint");
const fields = form.elements;
const lastLabel = { line: "crack", area: "spalling" };
let pointer = null;

const reach = () => REACH_PX / view().zoom;
const inPhoto = ([x, y]) => [Math.max(0, Math.min(state.photo.width, x)), Math.max(0, Math.min(state.photo.height, y))];

function drawing(kind) {
  const points = [];
  const closed = kind === "area";
  fields.label.value = state.colours.has(lastLabel[kind]) ? lastLabel[kind] : fields.label.options[0].value;
  return {
    hint: `Click ${closed ? "round the area" : "along the crack"}. Backspace takes a point back, and dragging moves the photo.`,
    shows: [fields.label, !closed && $("#follow")],
    click(point) {
      // A second click on the last point, as in a double click, or on the first one of an area, ends the shape.
      const ends = [points.at(-1), closed && points.length > 2 && points[0]];
      if (ends.some((end) => end && distance(end, point) < reach() / 2)) return finish();
      points.push(point);
    },
    back: () => points.pop(),
    draw() {
      outline(pathThrough([pointer ? [...points, pointer] : points], closed), colourOf(fields.label.value), 1.5);
      for (const point of points) dot(point, "#fff", 3.5);
    },
    action() {
      if (points.length < (closed ? 3 : 2)) return toast(`Click at least ${closed ? "three" : "two"} points.`);
      lastLabel[kind] = fields.label.value;
      const shape = closed ? { outline: [[points]] } : { line: points, follow_px: fields.follow.checked ? reach() : 0 };
      return { type: "draw", label: fields.label.value, ...shape };
    },
  };
}

function reshaping() {
  const defect = selectedDefect();
  if (!defect) return toast("Select a defect first.");
  const line = state.photo.lines[defect.id];
  const polygons = line ? [[chainOfLine(line)]] : defect.outline.map((rings) => rings.map((ring) => chainOfRing(ring, reach() / 3)));
  const chains = polygons.flat().filter((chain) => line || chain.length > 2); // Pinholes are left as they are.
  if (!chains.length) return toast("Zoom in further to reshape this defect.");
  let [held, changed] = [null, false];
  return {
    hint: "Drag a vertex, or drag an edge to add one. Click a vertex to remove it.",
    shows: [line && $("#follow")],
    press: (point) => (held = grab(chains, !line, point, reach())),
    drag(point) {
      if (!held) return false;
      if (held.isNew) held.chain.splice(++held.index, 0, null);
      held.isNew = false;
      move(held.chain, held.index, point);
      return (changed = true);
    },
    click() {
      if (!held || held.isNew || held.chain.length <= (line ? 2 : 3)) return;
      remove(held.chain, held.index);
      changed = true;
    },
    draw() {
      outline(pathThrough(chains.map(pointsOf), !line), "#fff", 1);
      for (const { at } of chains.flat()) dot(at, "#fff");
    },
    action() {
      if (!changed) return stop();
      const shape = line
        ? { line: pointsOf(chains[0]), follow_px: fields.follow.checked ? reach() : 0 }
        : { outline: polygons.map((rings) => rings.map(pointsOf)) };
      return { type: "draw", id: defect.id, label: defect.label, ...shape };
    },
  };
}

function scaling() {
  const points = [];
  fields.distance.value = "";
  return {
    hint: "Click two points on the surface, as far apart as you can, and type the distance between them.",
    shows: [$("#distance")],
    click(point) {
      points.splice(points.length % 2 ? 1 : 0, 2, point);
      if (points.length === 2) setTimeout(() => fields.distance.focus());
    },
    back: () => points.pop(),
    draw() {
      outline(pathThrough([points.length === 1 && pointer ? [...points, pointer] : points]), "#6cb2ff", 1.5);
      for (const point of points) dot(point, "#6cb2ff", 3.5);
    },
    action() {
      const typed = fields.distance.value.trim();
      if (points.length < 2) return toast("Click two points first.");
      if (/^[1-9]\d{0,2},\d{3}$/.test(typed)) return toast(`${typed} can be read two ways. Type it without the comma.`, "error");
      const mm = Number(typed.replace(",", "."));
      if (!(mm > 0 && mm < Infinity)) return toast("Type the distance as a number of millimetres.", "error");
      return { type: "scale", points, distance_mm: mm };
    },
  };
}

const TOOLS = { line: () => drawing("line"), area: () => drawing("area"), reshape: reshaping, scale: scaling };

function use(tool) {
  state.tool = tool;
  form.hidden = !tool;
  $("#hint-text").textContent = tool?.hint;
  for (const part of [fields.label, $("#follow"), $("#distance")]) part.hidden = !tool?.shows.includes(part);
  for (const button of document.querySelectorAll("#tools [value]")) button.ariaPressed = button.value === tool?.name;
  $("#stage").classList.toggle("drawing", Boolean(tool));
  document.activeElement?.blur();
  emit("view");
}

export const stop = () => use(null);

export function start(name) {
  const tool = state.photo && state.tool?.name !== name && TOOLS[name]();
  use(tool ? { ...tool, name, photo: state.photo.name } : null);
}

export function finish() {
  const action = state.tool?.action();
  if (!action) return;
  const from = [state.row, state.photo.name];
  stop();
  changePhoto(action, ([added]) => {
    const stayed = state.row === from[0] && state.photo.name === from[1];
    if (added && stayed) select(added, { move: false });
  });
}

export function takeBack() {
  state.tool?.back?.();
  emit("view");
}

viewer.addHandler("canvas-press", ({ position }) => {
  document.activeElement?.blur();
  state.tool?.press?.(pointAt(position));
});
viewer.addHandler("canvas-drag", (event) => {
  event.preventDefaultAction = Boolean(state.tool?.drag?.(inPhoto(pointAt(event.position))));
  emit("view");
});
viewer.addHandler("canvas-drag-end", (event) => (event.preventDefaultAction = state.tool?.name === "reshape"));
viewer.addHandler("canvas-click", ({ quick, position }) => {
  if (!quick || !state.photo) return;
  if (state.tool) {
    state.tool.click(inPhoto(pointAt(position)));
    return emit("view");
  }
  const id = defectAt(pointAt(position))?.id;
  const row = state.photos.get(state.photo.name).rows.find((one) => one.id === id);
  if (row) select(row, { move: false });
});
$("#viewer").addEventListener("pointermove", ({ offsetX, offsetY, pointerType }) => {
  pointer = pointerType === "touch" ? null : pointAt(new OpenSeadragon.Point(offsetX, offsetY));
  if (state.tool) emit("view");
});
form.addEventListener("submit", (event) => (event.preventDefault(), finish()));
form.addEventListener("reset", (event) => (event.preventDefault(), stop()));
on("selection", () => state.tool?.name === "reshape" && stop());
on("photo", () => state.tool && state.tool.photo !== state.photo.name && stop());
