// Linking two photos by hand: the reviewer clicks the same spots in both.

import { $, $$, attempt, el, fill, option } from "./dom.js";
import { send } from "./edits.js";
import { load } from "./pictures.js";
import { state } from "./state.js";
import { deepZoom, tileSourceOf } from "./tiles.js";

const LEAST_PAIRS = 2;
const dialog = $("#pairing");
const menu = dialog.querySelector("select");
const clicks = []; // The side of each, in order, so that the last can be taken back.
let sides = null; // Each { viewer, photo, points }.

function draw() {
  for (const { viewer, points } of sides) {
    viewer.clearOverlays();
    points.forEach((point, i) => viewer.addOverlay({ element: el("div", { class: "pin" }, `${i + 1}`), location: new OpenSeadragon.Point(...point), placement: "CENTER" }));
  }
  const [left, right] = sides.map((side) => side.points.length);
  const pairs = Math.min(left, right);
  $("#pairing-hint").textContent = left === right
    ? `Click one spot in both photos, twice or more and far apart; four times if the views differ in angle. ${pairs} so far.`
    : `Click spot ${pairs + 1} in ${sides[left > right ? 1 : 0].photo.name}.`;
  if (sides.some((side) => !side.size)) $("#pairing-hint").textContent = "Loading the photos…";
  $("#link").disabled = pairs < LEAST_PAIRS || left !== right;
  $("#unpin").disabled = !clicks.length;
}

function makeSide(element) {
  const side = { viewer: deepZoom(element), photo: null, points: [] };
  side.viewer.addHandler("canvas-click", ({ quick, position }) => {
    const { x, y } = side.viewer.viewport.pointFromPixel(position, true);
    if (!quick || !side.size || x < 0 || y < 0 || x > side.size[0] || y > side.size[1]) return;
    // A second click on the side that is ahead moves its spot.
    if (sides.some((other) => other.points.length < side.points.length)) side.points.pop();
    else clicks.push(side);
    side.points.push([x, y]);
    draw();
  });
  return side;
}

async function show(side, photo) {
  Object.assign(side, { photo, size: null });
  side.viewer.world.removeAll();
  for (const one of sides) one.points.length = clicks.length = 0;
  draw();
  const picture = await load(photo);
  if (side.photo !== photo) return;
  const success = () => {
    side.viewer.viewport.goHome(true);
    side.size = [picture.width, picture.height]; // Only now does a click land where it seems to.
    draw();
  };
  side.viewer.addTiledImage({ tileSource: tileSourceOf(picture), width: picture.width, success });
}

export function pair() {
  const { photo } = state;
  const names = [...state.photos.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  // The likeliest partner is the next photo that is on another surface.
  const others = [...names.slice(names.indexOf(photo.name) + 1), ...names.slice(0, names.indexOf(photo.name)).reverse()];
  fill(menu, names.filter((name) => name !== photo.name).map((name) => option(name)));
  menu.value = others.find((name) => state.photos.get(name).surface !== photo.surface) ?? others[0];
  $("#first-name").textContent = photo.name;
  dialog.showModal();
  sides ??= $$("#pairing .pane").map(makeSide);
  attempt(dialog, () => Promise.all([show(sides[0], photo), show(sides[1], state.photos.get(menu.value))]));
}

menu.onchange = () => attempt(dialog, () => show(sides[1], state.photos.get(menu.value)));
$("#unpin").onclick = () => (clicks.pop().points.pop(), draw());
$("#link").onclick = () => attempt(dialog, async () => {
  const [first, second] = sides;
  const points = first.points.map((point, i) => [point, second.points[i]]);
  await send({ type: "link", other: second.photo.name, points }, { photo: first.photo, patient: false });
  dialog.close();
});
