// Numbers and names as people read them.

import { el } from "./dom.js";
import { state } from "./state.js";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) => threeDigits.format(value);
export const whole = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
export const spoken = (label) => label.charAt(0).toUpperCase() + label.slice(1).replaceAll("_", " ");
export const colourOf = (label) => state.colours.get(label) ?? "#fff";
export const swatch = (label) => el("span", { class: "swatch", style: { "--colour": colourOf(label) } });

export const width = (value, mm) => (mm ? `${value.toFixed(2)} mm` : `${value.toFixed(1)} px`);

export function length(value, mm) {
  if (!mm) return `${whole(Math.round(value))} px`;
  return value >= 1000 ? `${number(value / 1000)} m` : `${number(value)} mm`;
}

export function area(value, mm) {
  if (!mm) return `${whole(Math.round(value))} px²`;
  if (value >= 1e5) return `${number(value / 1e6)} m²`;
  return value >= 1000 ? `${number(value / 100)} cm²` : `${number(value)} mm²`;
}

/** A condition state, or the two states between which the measurement cannot decide. */
export function stateBadge({ low, high }, prefix = "CS ") {
  return high != null && el("span", { class: "state", "data-state": high }, prefix + (low === high ? high : `${low}–${high}`));
}
