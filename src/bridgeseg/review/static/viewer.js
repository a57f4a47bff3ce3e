// Deep zoom. One unit of the viewport is one pixel of the photo, so no other module converts coordinates.

import { url } from "./api.js";
import { $ } from "./dom.js";
import { emit } from "./state.js";

const TILE_PX = 512; // As in pictures.py.
const SMALLEST_VIEW_PX = 220; // A speck is shown with enough of its surroundings to be judged.

export const viewer = OpenSeadragon({
  element: $("#viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  keyboardNavEnabled: false,
  tabIndex: -1,
  animationTime: 0.2,
  immediateRender: true,
  maxTilesPerFrame: 16,
  minPixelRatio: 0.7,
  maxZoomPixelRatio: 16,
  minZoomImageRatio: 0.5,
  visibilityRatio: 0.2,
  zoomPerScroll: 1.35,
  preserveViewport: true,
  preserveImageSizeOnResize: true,
  gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: false },
  gestureSettingsTouch: { dblClickToZoom: false },
  gestureSettingsPen: { clickToZoom: false, dblClickToZoom: false },
});

let shown = null; // Layers: { photo, added: Promise of its TiledImage }.
let standby = null;
let wholeView = true;

const topLevel = (photo) => Math.max(0, Math.ceil(Math.log2(Math.max(photo.width, photo.height) / TILE_PX)));
const tileUrl = (photo, shrink, x, y) => url(`tiles/${shrink}/${x}/${y}`, { name: photo.name, pixels: photo.pixels });

/** The part of the photo in which a defect's box is seen best, in the proportions of the viewer. */
function frame(photo, box) {
  const aspect = viewer.viewport.getAspectRatio();
  const [left, top, right, bottom] = box ?? [0, 0, photo.width, photo.height];
  const tight = Math.max(right - left, (bottom - top) * aspect);
  const wholeWidth = Math.max(photo.width, photo.height * aspect);
  const width = Math.min(wholeWidth, Math.max(tight * 1.35, SMALLEST_VIEW_PX * Math.max(1, aspect)));
  const start = (low, high, size, limit) =>
    size >= limit ? (limit - size) / 2 : Math.max(-0.05 * size, Math.min(limit - 0.95 * size, (low + high - size) / 2));
  const height = width / aspect;
  return new OpenSeadragon.Rect(start(left, right, width, photo.width), start(top, bottom, height, photo.height), width, height);
}

/** Add a photo's tiles to the viewer, unseen. */
function addLayer(photo, placing = {}) {
  const top = topLevel(photo);
  const tileSource = new OpenSeadragon.TileSource({ width: photo.width, height: photo.height, tileSize: TILE_PX, minLevel: 0, maxLevel: top });
  tileSource.getTileUrl = (level, x, y) => tileUrl(photo, top - level, x, y);
  const added = new Promise((resolve) =>
    viewer.addTiledImage({ tileSource, opacity: 0, width: photo.width, ...placing, success: ({ item }) => resolve(item) }));
  return { photo, added };
}

const holds = (layer, photo) => layer?.photo.name === photo.name && layer.photo.pixels === photo.pixels;
const remove = (layer) => layer?.added.then((item) => viewer.world.removeItem(item));

function settle(item, photo) {
  item.setPreload(false);
  item.setPosition(new OpenSeadragon.Point(0, 0), true);
  item.setWidth(photo.width, true);
}

export async function show(photo, box, move = true) {
  if (holds(shown, photo) && !move) return;
  if (holds(standby, photo) || !holds(shown, photo)) {
    remove(shown);
    [shown, standby] = holds(standby, photo) ? [standby, null] : [addLayer(photo), standby];
    $("#blank").hidden = true;
  }
  const layer = shown;
  const item = await layer.added;
  if (shown !== layer) return;
  settle(item, photo);
  item.setOpacity(1);
  wholeView = !box;
  viewer.viewport.fitBounds(frame(photo, box), true);
  emit("view");
}

/** Load the next defect's tiles: its photo is laid, unseen, so that the defect falls into the present view. */
export async function prepare(photo, box) {
  remove(standby);
  const [now, next] = [viewer.viewport.getBounds(), frame(photo, box)];
  const zoom = now.width / next.width;
  const layer = addLayer(photo, { preload: true, x: now.x - next.x * zoom, y: now.y - next.y * zoom, width: photo.width * zoom });
  standby = layer;
  const item = await layer.added;
  item.whenFullyLoaded(() => standby === layer && settle(item, photo));
}

/** Have the server decode a photo before it is wanted, unless it is so large that it would push out the open one. */
export function warm(photo) {
  if (photo.width * photo.height < 64e6) fetch(tileUrl(photo, topLevel(photo), 0, 0)).then((reply) => reply.blob(), () => {});
}

export function toggleFit(box) {
  wholeView = !wholeView || !box;
  if (shown) viewer.viewport.fitBounds(frame(shown.photo, wholeView ? null : box));
}

export const zoomBy = (factor) => viewer.viewport.zoomBy(factor).applyConstraints();

/** Screen pixels per photo pixel, and the photo's point at the viewer's top left corner. */
export function view() {
  const bounds = viewer.viewport.getBounds(true);
  return { zoom: viewer.viewport.getContainerSize().x / bounds.width, x: bounds.x, y: bounds.y };
}

export function pointAt(position) {
  const { x, y } = viewer.viewport.pointFromPixel(position, true);
  return [x, y];
}

viewer.addHandler("viewport-change", () => emit("view"));
viewer.addHandler("after-resize", () => emit("view"));
viewer.addHandler("tile-load-failed", async ({ tile, tiledImage }) => {
  const reply = await fetch(tile.getUrl()).then((response) => response.json()).catch(() => null);
  if (!reply) return;
  if ((await standby?.added) === tiledImage) {
    remove(standby);
    standby = null; // So that it fails again, in sight, when its turn comes.
  }
  if ((await shown.added) !== tiledImage) return;
  $("#blank").textContent = reply.detail;
  $("#blank").hidden = false;
});
