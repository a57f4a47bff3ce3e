// Undo and redo. The server keeps what each request changed under a token; a step is the tokens of one action.

import { post } from "./api.js";
import { select, selectPhoto } from "./navigate.js";
import { complain, toast, withProgress } from "./notices.js";
import { inTurn, saving } from "./outbox.js";
import { isListed, takeIn } from "./register.js";
import { state } from "./state.js";
import { catchUp } from "./updates.js";

const steps = { undo: [], redo: [] }; // Each { tokens, row, photo }: the last two say where it was done.

export const canUndo = () => steps.undo.length > 0 || saving();
export const canRedo = () => steps.redo.length > 0;

export function record(step) {
  steps.undo.push(step);
  steps.redo.length = 0;
}

function goBackTo({ row, photo }) {
  const move = state.photo !== photo || state.row !== row;
  if (state.tool || document.activeElement === document.querySelector("#note")) return;
  if (isListed(row)) select(row, { move, photo });
  else if (state.photos.has(photo?.name)) selectPhoto(state.photos.get(photo.name), false);
}

/** A step that fails for a passing reason stays where it is: the server ignores what is undone twice. */
async function turn(way, back, report) {
  const step = steps[way].at(-1);
  if (!step) return toast(`Nothing to ${way}.`);
  const tokens = way === "undo" ? step.tokens.toReversed() : step.tokens;
  let refusal = null;
  for (const [done, token] of tokens.entries()) {
    if (tokens.length > 1) report(way === "undo" ? "Undoing" : "Redoing", done / tokens.length);
    try {
      takeIn(await post(`steps/${way}`, { token }));
    } catch (error) {
      if (error.passing) throw error;
      refusal = error;
    }
  }
  steps[way].pop();
  if (!refusal || tokens.length > 1) steps[back].push(step);
  goBackTo(step);
  catchUp();
  if (refusal) throw refusal;
}

export const undo = () => inTurn(() => withProgress((report) => turn("undo", "redo", report))).catch(complain);
export const redo = () => inTurn(() => withProgress((report) => turn("redo", "undo", report))).catch(complain);
