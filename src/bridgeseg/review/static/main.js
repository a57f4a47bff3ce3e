// Starts the page, wires its buttons, and keeps it in step with other tabs.

import { judge, judgeRest, saving, undo } from "./actions.js";
import { get } from "./api.js";
import "./details.js";
import { $, complain, el, toast } from "./dom.js";
import { spoken } from "./format.js";
import { fit } from "./keys.js";
import { reveal } from "./list.js";
import { reopen, select, selectPhoto, step } from "./navigate.js";
import { toggleOutlines } from "./overlay.js";
import { rebuild, takeIn, update } from "./queue.js";
import { emit, state } from "./state.js";
import { start } from "./tools.js";
import { offerReports } from "./transfer.js";

const POLL_MS = 2000;
const filters = $("#filters");
let revision = 0;

function startOfList() {
  rebuild();
  $("#list").scrollTop = 0;
  const row = state.tab === "defects" && (state.queue.find((one) => one.status === "unreviewed") ?? state.queue[0]);
  if (row) return select(row);
  const photo = state.photoQueue[0] ?? state.photos.get(state.photo?.name);
  if (photo) selectPhoto(photo);
}

async function poll() {
  const changes = await get("changes", { since: revision }).catch(() => null);
  if (!changes || $("#saved").matches(".offline")) $("#saved").textContent = changes ? "" : "The server has stopped";
  $("#saved").classList.toggle("offline", !changes);
  // While this tab's own edits are on their way, the answer may already be out of date.
  if (changes && !saving()) {
    revision = changes.revision;
    const newer = changes.photos.filter(({ name, stamp }) => stamp > (state.photos.get(name)?.stamp ?? -1));
    newer.forEach(update);
    if (newer.some(({ name }) => name === state.photo?.name)) reopen();
    if (newer.length) emit("rows");
  }
  setTimeout(poll, POLL_MS);
}

function offerChoices({ title, classes, formats }) {
  $("#title").textContent = title;
  document.title = `${title} – review`;
  state.colours = new Map(classes);
  for (const menu of [filters.elements.label, $("#hint").elements.label]) {
    menu.append(...classes.map(([label]) => el("option", { value: label }, spoken(label))));
  }
  const states = [2, 3, 4].map((value) => el("option", { value }, `CS ${value} or worse`));
  filters.elements.grade.append(...states, el("option", { value: "none" }, "Not graded"));
  offerReports(formats);
}

async function load() {
  const index = await get("index");
  offerChoices(index);
  index.photos.forEach(takeIn);
  revision = index.revision;
  for (const problem of index.problems.slice(0, 5)) toast(problem, "error");
  if (!index.photos.some((photo) => photo.rows.length)) state.tab = "photos";
  startOfList();
  setTimeout(poll, POLL_MS);
}

$("#accept").onclick = () => judge("accepted");
$("#reject").onclick = () => judge("rejected");
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);
$("#undo").onclick = undo;
$("#accept-listed").onclick = () => judgeRest(state.queue, "accepted");
$("#reject-listed").onclick = () => judgeRest(state.queue, "rejected");
$("#outlines").onclick = toggleOutlines;
$("#fit").onclick = fit;
for (const button of document.querySelectorAll("#tools [value]")) button.onclick = () => start(button.value);
for (const tab of $("#tabs").children) {
  tab.onclick = () => {
    state.tab = tab.value;
    rebuild();
    reveal();
  };
}
filters.onsubmit = (event) => event.preventDefault();
filters.elements.photo.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.blur());
filters.oninput = ({ target }) => {
  target.classList.toggle("on", target.value !== "" && target.name !== "order");
  startOfList();
};

load().catch(complain);
