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

let shown = null;
let target = null; // The part of it that was last asked for.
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
    size >= limit ? (limit - size) / 2 : Math.max(0, Math.min(limit - size, (low + high - size) / 2));
  const height = width / aspect;
  return new OpenSeadragon.Rect(start(left, right, width, photo.width), start(top, bottom, height, photo.height), width, height);
}

export function show(photo, box, move = true) {
  const same = shown?.name === photo.name && shown.pixels === photo.pixels;
  shown = photo;
  if (same && !move) return;
  wholeView = !box;
  target = frame(photo, box);
  if (!same) addPhoto(photo);
  viewer.viewport.fitBounds(target, true);
}

function addPhoto(photo) {
  const top = topLevel(photo);
  const source = new OpenSeadragon.TileSource({ width: photo.width, height: photo.height, tileSize: TILE_PX, minLevel: 0, maxLevel: top });
  source.getTileUrl = (level, x, y) => tileUrl(photo, top - level, x, y);
  viewer.world.removeAll();
  $("#blank").hidden = true;
  viewer.addTiledImage({
    tileSource: source,
    width: photo.width,
    success: ({ item }) => {
      if (shown.name !== photo.name) return viewer.world.removeItem(item);
      // The first picture in an empty viewer sends it home.
      viewer.viewport.fitBounds(target, true);
    },
  });
}

export function toggleFit(box) {
  wholeView = !wholeView || !box;
  if (shown) viewer.viewport.fitBounds(frame(shown, wholeView ? null : box));
}

export const zoomBy = (factor) => viewer.viewport.zoomBy(factor).applyConstraints();

/** Put the tiles for a defect into the browser's cache, and its photo into the server's. */
export function prefetchTiles(photo, box) {
  const view = frame(photo, box);
  const density = (viewer.viewport.getContainerSize().x * devicePixelRatio) / view.width;
  const shrink = Math.max(0, Math.min(topLevel(photo), Math.ceil(Math.log2(viewer.minPixelRatio / density))));
  const range = (from, size, limit) => {
    const [first, last] = [Math.max(0, from), Math.min(limit - 1, from + size)].map((px) => Math.floor(px / (TILE_PX << shrink)));
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  };
  const addresses = range(view.x, view.width, photo.width).flatMap((x) =>
    range(view.y, view.height, photo.height).map((y) => tileUrl(photo, shrink, x, y)));
  // One at a time: a browser opens few connections, and an edit must not wait for one.
  return addresses.reduce((last, address) => last.then(() => fetch(address)).then((reply) => reply.blob()), Promise.resolve()).catch(() => {});
}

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
viewer.addHandler("update-viewport", () => emit("view"));
viewer.addHandler("tile-load-failed", async ({ tile }) => {
  const photo = shown;
  const reply = await fetch(tile.getUrl()).then((response) => response.json()).catch(() => null);
  if (!reply || shown !== photo) return;
  $("#blank").textContent = reply.detail;
  $("#blank").hidden = false;
});
