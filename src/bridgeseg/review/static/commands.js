// Everything that the reviewer can do. A button names its command in `data-command`; keys and the help come from here too.

import { changePhoto, judge, judgePhoto, judgeRest, merge, relabel, removePhoto, toggleComplete } from "./actions.js";
import { addUnseen, assess } from "./assessment.js";
import { $, $$, fill } from "./dom.js";
import { canRedo, canUndo, redo, undo } from "./history.js";
import { toggleOutlines } from "./legend.js";
import { hasMap, nextToReview, nextView, step, stepPhoto, toggleMap } from "./navigate.js";
import { writeNote } from "./note.js";
import { complain } from "./notices.js";
import { leftInSight } from "./queue.js";
import { drawOn, emit, selectedRows, shapeOf, state } from "./state.js";
import { ask, chooseLabel, finish, start, stop } from "./tools.js";
import { toggleFit, zoomBy } from "./viewer.js";

const row = () => Boolean(state.row);
const oneRow = () => selectedRows().length === 1;
const seenRow = () => oneRow() && state.row.sightings.length > 0;
const photo = () => Boolean(state.photo);
const photoInSight = () => photo() && !(state.onMap && hasMap());
const tool = () => Boolean(state.tool);
const anyLeft = () => photo() && leftInSight().length > 0;
const toolNamed = (name, keys, text, can = photo) => ({ keys, text, can, run: () => start(name), on: () => state.tool?.name === name, drawing: true });
const later = (module, name) => () => import(module).then((loaded) => loaded[name]()).catch(complain); // Seldom needed, so not in the first screen's way.

// keys: as `nameOf` in keys.js spells them. can: whether it applies now. on: whether its button is shown pressed.
// drawing: it also works while a tool is in hand; the others would leave the shape behind. moves: it only goes elsewhere.
export const COMMANDS = {
  accept: { keys: ["A"], text: "Accept, and go to the next to review", can: row, run: () => judge("accepted") },
  reject: { keys: ["R"], text: "Reject, and go to the next to review", can: row, run: () => judge("rejected") },
  unreview: { keys: ["U"], text: "Mark as not reviewed", can: row, run: () => judge("unreviewed") },
  class: { keys: [..."123456789"], text: "Change the class", drawing: true, can: () => tool() || row(), run: (label) => label && (state.tool ? chooseLabel(label) : relabel(label)) },
  note: { keys: ["N"], text: "Write a note", run: writeNote },
  assess: { keys: ["D"], text: "Decide: state, site measurements, action", can: oneRow, run: assess },
  undo: { keys: ["Z", "Ctrl+Z"], text: "Undo; while drawing, take a point back", drawing: true, can: () => tool() || canUndo(), run: () => (state.tool?.back ? ask("back") : undo()) },
  redo: { keys: ["Shift+Z", "Ctrl+Shift+Z", "Ctrl+Y"], text: "Redo", can: canRedo, run: redo },
  next: { keys: ["↓", "J"], text: "Next", moves: true, run: () => step(1) },
  previous: { keys: ["↑", "K"], text: "Previous", moves: true, run: () => step(-1) },
  skip: { keys: ["Space"], text: "Next to review", moves: true, run: nextToReview },
  nextPhoto: { keys: ["→"], text: "Next photo", moves: true, run: () => stepPhoto(1) },
  previousPhoto: { keys: ["←"], text: "Previous photo", moves: true, run: () => stepPhoto(-1) },
  view: { keys: ["V"], text: "Next photo of this defect", moves: true, can: () => state.row?.sightings.length > 1, run: nextView },
  map: { keys: ["M"], text: "Map or photo", moves: true, can: () => hasMap(), on: () => state.onMap && hasMap(), run: toggleMap },
  several: { keys: ["Shift+↓", "Shift+↑"], text: "Select several, as Shift+click and Ctrl+click do", moves: true, on: () => state.several, run: (by) => (by ? step(by, true) : (state.several = !state.several)) },
  merge: { keys: ["G"], text: "Merge the selected, or say which other is the same", can: () => row() && state.row.sightings.length > 0, run: () => (oneRow() ? start("same") : merge(selectedRows())) },
  acceptPhoto: { keys: ["Shift+A"], text: "Accept what is left in this photo", can: anyLeft, run: () => judgePhoto("accepted") },
  rejectPhoto: { keys: ["Shift+R"], text: "Reject what is left in this photo", can: anyLeft, run: () => judgePhoto("rejected") },
  acceptList: { keys: ["Shift+Y"], text: "Accept what is left in the list", run: () => judgeRest(state.queue, "accepted") },
  rejectList: { keys: ["Shift+X"], text: "Reject what is left in the list", run: () => judgeRest(state.queue, "rejected") },
  complete: { keys: ["C"], text: "Nothing is missing in this photo", can: photoInSight, on: () => Boolean(state.photo?.complete), run: toggleComplete },
  line: toolNamed("line", ["L"], "Draw a line"),
  area: toolNamed("area", ["P"], "Draw an area"),
  reshape: toolNamed("reshape", ["E"], "Move the selected defect's vertices", () => seenRow() || Boolean(state.row?.draftIn)),
  cut: toolNamed("cut", ["X"], "Cut the selected defect in two", () => oneRow() && state.row.sightings.length === 1),
  scale: toolNamed("scale", ["S"], "Set the scale from two points"),
  finish: { keys: ["Enter"], text: "Finish the shape", drawing: true, can: tool, run: finish },
  back: { keys: ["Backspace"], text: "Take a point back", drawing: true, can: () => Boolean(state.tool?.back), run: () => ask("back") },
  removeVertex: { keys: ["Delete"], text: "Remove the chosen vertex", drawing: true, can: () => Boolean(state.tool?.removeVertex), run: () => ask("removeVertex") },
  cancel: { keys: ["Esc"], text: "Cancel the shape", drawing: true, can: tool, run: stop },
  outlines: { keys: ["H"], text: "Hide or show the outlines", drawing: true, on: () => state.outlines, run: toggleOutlines },
  fit: { keys: ["F"], text: "Whole picture or defect", drawing: true, run: () => toggleFit(shapeOf(state.row)?.box) },
  zoomIn: { keys: ["+", "="], text: "Zoom in", drawing: true, run: () => zoomBy(1.5) },
  zoomOut: { keys: ["-"], text: "Zoom out", drawing: true, run: () => zoomBy(1 / 1.5) },
  help: { keys: ["?"], text: "These keys", drawing: true, run: () => $("#help").showModal() },
  addUnseen: { run: addUnseen },
  removeScale: { can: () => state.photo?.measured, run: () => changePhoto({ type: "scale" }) },
  link: { can: () => photo() && state.photos.size > 1, run: later("./pairing.js", "pair") },
  unlink: { can: () => hasMap() && photoInSight(), run: () => changePhoto({ type: "unlink" }) },
  removePhoto: { can: photoInSight, run: removePhoto },
  job: { drawing: true, run: later("./setup.js", "showSetup") },
  changes: { run: later("./changes.js", "showChanges") },
};

export function applies(name) {
  const { can, drawing, moves } = COMMANDS[name];
  return Boolean((!state.tool || drawing || (moves && state.tool.roams)) && (can?.() ?? true));
}

export function run(name, argument) {
  if (applies(name)) COMMANDS[name].run(argument);
  emit("command");
}

function drawButtons() {
  for (const button of $$("[data-command]")) {
    const name = button.dataset.command;
    button.disabled = !applies(name);
    if (COMMANDS[name].on) button.ariaPressed = COMMANDS[name].on();
  }
  fill($("#merge"), selectedRows().length > 1 ? "Merge" : "Same as…");
}

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-command]");
  button?.closest("[popover]")?.hidePopover();
  if (button) run(button.dataset.command, button.value);
});
drawOn("rows selection tool saving command", drawButtons);
