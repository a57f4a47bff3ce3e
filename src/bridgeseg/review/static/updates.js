// Keeping up with other tabs, other servers and a running inspection.

import { get } from "./api.js";
import { $ } from "./dom.js";
import { takeIn } from "./register.js";
import { emit, state } from "./state.js";

const POLL_MS = { idle: 2000, busy: 700 };
const FEW_PHOTOS = 50;
let revision = 0;
let timer = 0;
let asking = null;
let askAgain = false;

export function receive(update) {
  revision = update.revision;
  if (JSON.stringify(update.classes) !== JSON.stringify([...state.colours])) {
    state.colours = new Map(update.classes);
    emit("classes");
  }
  Object.assign(state, { job: update.job, problems: update.problems, linking: update.linking, comparedAt: update.compared_at });
  takeIn(update);
  if (state.units !== update.units) {
    state.units = update.units;
    for (const topic of ["rows", "view"]) emit(topic);
  }
  emit("job");
}

export function askLater() {
  // Every answer during a job has the lists made anew, and long ones would take the cores from it.
  const busy = state.job?.running ? state.photos.size <= FEW_PHOTOS : state.linking;
  timer = setTimeout(catchUp, POLL_MS[busy ? "busy" : "idle"]);
}

async function ask() {
  do {
    askAgain = false;
    const update = await get("updates", { since: revision }).catch((error) => void ($("#offline").textContent = error.message));
    $("#offline").hidden = Boolean(update);
    if (update) receive(update);
  } while (askAgain);
}

/** Ask now. Resolves once the page knows all that happened before the call, or has found the server gone. */
export function catchUp() {
  clearTimeout(timer);
  askAgain = true;
  return (asking ??= ask().finally(() => {
    asking = null;
    askLater();
  }));
}

addEventListener("visibilitychange", () => document.hidden || !revision || catchUp());
