// The keyboard. The table here is also what the help shows.

import { judge, judgePhoto, judgeRest, relabel, toggleComplete, undo } from "./actions.js";
import { $, el, fill } from "./dom.js";
import { nextToReview, step, stepPhoto } from "./navigate.js";
import { toggleOutlines } from "./overlay.js";
import { emit, selectedDefect, state } from "./state.js";
import { finish, start, stop, takeBack } from "./tools.js";
import { toggleFit, zoomBy } from "./viewer.js";

export const fit = () => toggleFit(selectedDefect()?.box);

function chooseClass(digit) {
  const label = [...state.colours.keys()][digit - 1];
  if (!label) return;
  if (!state.tool) return relabel(label);
  $("#hint").elements.label.value = label;
  emit("view");
}

// [as shown, what it does, {key: action}]
const KEYS = [
  ["A R", "Accept or reject, and go to the next to review", { a: () => judge("accepted"), r: () => judge("rejected") }],
  ["U", "Mark as not reviewed", { u: () => judge("unreviewed") }],
  ["1…9", "Change the class", Object.fromEntries([..."123456789"].map((digit) => [digit, () => chooseClass(digit)]))],
  ["Z", "Undo", { z: () => (state.tool ? takeBack() : undo()) }],
  ["↓ ↑ J K", "Next, previous", { arrowdown: () => step(1), arrowup: () => step(-1), j: () => step(1), k: () => step(-1) }],
  ["Space", "Next to review", { " ": nextToReview }],
  ["→ ←", "Next photo, previous photo", { arrowright: () => stepPhoto(1), arrowleft: () => stepPhoto(-1) }],
  ["Shift+↓ Shift+↑", "Select several, as Shift+click does", { "shift+arrowdown": () => step(1, true), "shift+arrowup": () => step(-1, true) }],
  ["Shift+A Shift+R", "Accept or reject the rest of this photo", { "shift+a": () => judgePhoto("accepted"), "shift+r": () => judgePhoto("rejected") }],
  ["Shift+Y Shift+X", "Accept or reject the rest of the list", { "shift+y": () => judgeRest(state.queue, "accepted"), "shift+x": () => judgeRest(state.queue, "rejected") }],
  ["L P", "Draw a line or an area", { l: () => start("line"), p: () => start("area") }],
  ["E", "Move the selected defect's vertices", { e: () => start("reshape") }],
  ["S", "Set the scale from two points", { s: () => start("scale") }],
  ["Enter Backspace Esc", "Finish, take a point back, cancel", { enter: finish, backspace: takeBack, escape: stop }],
  ["N", "Write a note", { n: () => $("#note").focus() }],
  ["C", "Nothing is missing in this photo", { c: toggleComplete }],
  ["H", "Hide or show the outlines", { h: toggleOutlines }],
  ["F + −", "Whole photo or defect; zoom", { f: fit, "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5) }],
  ["?", "These keys", { "?": () => $("#help").togglePopover() }],
];
const ACTIONS = new Map(KEYS.flatMap(([, , actions]) => Object.entries(actions)));
const WHILE_DRAWING = /^(enter|backspace|[1-9zlpeshf+=?-])$/; // The others would leave the shape behind.
const REPEATING = /arrow|^[jk+=-]$/; // A key held too long must not judge a row of defects unseen.

fill($("#help dl"), KEYS.map(([keys, text]) =>
  [el("dt", {}, keys.split(" ").flatMap((key) => [" ", el("kbd", {}, key)])), el("dd", {}, text)]));

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") return document.querySelector(":popover-open") ? undefined : stop();
  if (event.target.matches("textarea, select, input:not([type=checkbox])") || event.altKey) return;
  if ((event.ctrlKey || event.metaKey) && key !== "z") return;
  if (["enter", " "].includes(key) && event.target.matches("button, input")) return;
  const action = (event.shiftKey && ACTIONS.get(`shift+${key}`)) || ACTIONS.get(key);
  if (!action || (state.tool && !WHILE_DRAWING.test(key))) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.test(key)) action();
});

// After the mouse has used a control, the keys belong to the review again.
addEventListener("click", (event) => event.detail && event.target.closest("button, [type=checkbox]")?.blur());
let byPointer = false;
addEventListener("pointerdown", () => (byPointer = true), true);
addEventListener("keydown", ({ key }) => key === "Tab" && (byPointer = false), true);
addEventListener("change", ({ target }) => byPointer && target.matches("select") && target.blur());
