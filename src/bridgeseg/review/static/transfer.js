// Photos in and reports out.

import { request, url } from "./api.js";
import { $, complain, el, fill, toast, withProgress } from "./dom.js";
import { count } from "./format.js";
import { receive, selectPhoto } from "./navigate.js";
import { emit, state } from "./state.js";

const REPORTS = {
  html: ["Web page", "One file that opens offline"],
  pdf: ["PDF", "To print and sign"],
  xlsx: ["Excel", "Quantities, photos and defects"],
  csv: ["CSV", "One row for each defect"],
  dxf: ["DXF", "Outlines for CAD"],
  geojson: ["GeoJSON", "Defects on a map"],
  labelme: ["LabelMe", "Pre-annotations, zipped"],
  coco: ["COCO", "Pre-annotations, zipped"],
};
let uploads = Promise.resolve();

async function upload(files, report) {
  const added = [];
  for (const [done, file] of files.entries()) {
    report(`Inspecting ${file.name} (${done + 1} of ${files.length})`, (done + 0.3) / files.length);
    try {
      const reply = await (await request(url("uploads", { name: file.name }), { method: "PUT", body: file })).json();
      receive(reply);
      added.push(state.photos.get(reply.photo.name));
      emit("rows");
    } catch (error) {
      complain(error);
    }
  }
  if (!added.length) return;
  toast(`${count(added.length, "photo")} inspected.`);
  if (!state.tool) selectPhoto(added[0]);
}

function addPhotos(files) {
  const chosen = [...files];
  uploads = uploads.then(() => withProgress((report) => upload(chosen, report)));
}

async function download(format, report) {
  $("#reports").hidePopover();
  report(`Writing the ${REPORTS[format]?.[0] ?? format} report…`);
  const response = await request(url(`reports/${format}`), { method: "POST" });
  const name = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
  const link = el("a", { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

export function offerReports(formats) {
  fill($("#reports"), formats.map((format) => {
    const [name, use] = REPORTS[format] ?? [format];
    const onclick = () => withProgress((report) => download(format, report)).catch(complain);
    return el("button", { value: format, onclick }, el("span", {}, name), el("small", {}, use));
  }));
}

$("#add").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  addPhotos(target.files);
  target.value = "";
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("#drop").hidden = !event.dataTransfer.types.includes("Files");
});
addEventListener("dragleave", (event) => ($("#drop").hidden ||= !event.relatedTarget));
addEventListener("drop", (event) => {
  event.preventDefault();
  $("#drop").hidden = true;
  addPhotos(event.dataTransfer.files);
});
