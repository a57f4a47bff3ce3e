// What lies on the picture besides outlines: the legend that hides them, the ruler, and the photo's warnings.

import { $, el, fill } from "./dom.js";
import { FOOT_MM, INCH_MM, length, spoken, swatch } from "./format.js";
import { emit, on, state } from "./state.js";
import { view } from "./viewer.js";

const LONGEST_RULER_PX = 110;
const MOST_WARNINGS = 2; // A map may have one for each of its photos, and they would hide it.

function drawRuler() {
  const [{ picture }, ruler] = [state, $("#ruler")];
  ruler.hidden = !picture;
  if (!picture) return;
  // On a slanted view no one bar is true everywhere, so it stays in pixels.
  const mm = picture.scale && !picture.scale.homography;
  const perScreenPx = (mm ? picture.scale.mm_per_px : 1) / view().zoom;
  const most = LONGEST_RULER_PX * perScreenPx;
  const unit = !mm || state.units === "metric" ? 1 : most >= FOOT_MM ? FOOT_MM : INCH_MM;
  const decade = unit * 10 ** Math.floor(Math.log10(most / unit));
  const size = [5, 2, 1].find((step) => step * decade <= most) * decade;
  fill(ruler, length(size, mm));
  ruler.style.width = `${size / perScreenPx}px`;
}

function toggleClass(label) {
  if (!state.hidden.delete(label)) state.hidden.add(label);
  drawLegend();
  emit("view");
}

function drawLegend() {
  const labels = [...new Set(state.picture?.defects.map((one) => one.label))].sort();
  fill($("#legend"),
    labels.map((label) => el("button",
      { "data-key": label, "aria-pressed": !state.hidden.has(label), title: "Show or hide", onclick: () => toggleClass(label) },
      swatch(label), spoken(label))),
    (state.picture?.bands ?? []).map(([text, colour]) => el("span", {}, el("i", { style: { "--colour": colour } }), text)),
    state.picture?.isMap && state.comparison && el("span", {}, el("i", { style: { "--colour": "#fff", height: "9px" } }), "changed"));
  const warnings = state.picture?.isMap ? state.picture.notes : (state.photo?.warnings ?? []);
  const shown = warnings.length > MOST_WARNINGS && state.picture?.isMap ? [warnings[0], `and ${warnings.length - 1} more, in the panel`] : warnings;
  fill($("#warnings"), shown.map((text) => el("p", {}, `⚠ ${text.charAt(0).toUpperCase()}${text.slice(1)}`)));
}

export function toggleOutlines() {
  state.outlines = !state.outlines;
  emit("view");
}

on("picture", drawLegend);
on("view picture", drawRuler);
