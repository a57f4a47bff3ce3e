// Filtering, ordering and paging. Only one page of cards exists at a time, however long the list is.
const PAGE = 60;
const form = document.getElementById("filters");
const dialog = document.getElementById("detail");
const byPlace = photos.flatMap((photo) => photo.defects);
const widthKey = photos.some((photo) => photo.scaled) ? "max_width" : "max_width_px";
let shown = [];
let onlyPhoto = null;

function bySeverity(one, other) {
  const place = one.severity.findIndex((value, index) => value !== other.severity[index]);
  return place < 0 ? 0 : other.severity[place] - one.severity[place];
}
const worstFirst = [...byPlace].sort(bySeverity);
for (const defect of worstFirst) defect.photo.worst ??= defect;

function ordered(order) {
  if (order === "worst") return worstFirst;
  if (order === "place") return [...byPlace].sort((one, other) => cell(one, "along") - cell(other, "along"));
  // Pixels do not compare with real sizes, so they come after them.
  const sizes = byPlace.map((defect) => [cell(defect, order) ?? -1, cell(defect, `${order}_px`) ?? -1, defect]);
  return sizes.sort((one, other) => other[0] - one[0] || other[1] - one[1]).map((entry) => entry[2]);
}

function applyFilters() {
  const { view, words, label, state, part, status, least, order } = Object.fromEntries(new FormData(form));
  const plain = (text) => text.normalize().toLowerCase();
  const sought = plain(words.trim());
  const inPart = (photo) => !part || photo.element === part;
  const named = new Set(photos.filter((photo) => (onlyPhoto ? photo === onlyPhoto : plain(photo.name).includes(sought))));
  const inState = ([low, high]) => (state === "none" ? high === null : high !== null && (low ?? 1) <= +state && +state <= high);
  shown = ordered(order).filter((defect) =>
    inPart(defect.photo)
    && (named.has(defect.photo) || (!onlyPhoto && plain(cell(defect, "note") ?? "").includes(sought)))
    && (!label || cell(defect, "class") === label)
    && (!state || inState(defect.states))
    && (!status || cell(defect, "status") === status)
    && (!least || (cell(defect, widthKey) ?? -1) >= +least));
  if (view === "photos") {
    const sound = label || state || status || least ? [] : [...named].filter((photo) => !photo.worst && inPart(photo));
    const chosen = new Set([...shown.map((defect) => defect.photo), ...sound]);
    shown = order === "place" ? photos.filter((photo) => chosen.has(photo)) : [...chosen];
  }
  const all = view === "photos" ? photos : byPlace;
  document.getElementById("count").value = `${shown.length.toLocaleString("en")} of ${all.length.toLocaleString("en")} ${view}`;
  document.getElementById("cards").className = view;
  showPage(0);
}

function button(text, enabled, onclick) {
  return Object.assign(html("button", { onclick }, text), { disabled: !enabled });
}

function showPage(page) {
  const cards = shown.slice(page * PAGE, (page + 1) * PAGE).map((item, place) => {
    const onclick = () => openDetail(shown, page * PAGE + place);
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // Or the same stroke presses the first button of the dialog.
      onclick();
    };
    return html("article", { class: "card", tabindex: 0, onclick, onkeydown }, item.photo ? defectCard(item) : photoCard(item));
  });
  const list = document.getElementById("cards");
  list.replaceChildren(...(cards.length ? cards : [byPlace.length ? "Nothing matches these filters." : "No defect is listed."]));
  const last = Math.ceil(shown.length / PAGE) - 1;
  const turn = (step) => () => {
    showPage(page + step);
    scrollBy(0, list.getBoundingClientRect().top - form.offsetHeight);
  };
  const pager = [button("Previous", page > 0, turn(-1)), `Page ${page + 1} of ${last + 1}`, button("Next", page < last, turn(1))];
  document.getElementById("pages").replaceChildren(...(last > 0 ? pager : []));
}

function openDetail(items, place) {
  const item = items[place];
  if (!item) return;
  const { title, left, right } = item.photo ? defectDetail(item) : photoDetail(item);
  dialog.replaceChildren(
    html("div", { class: "line" }, html("h2", {}, title), html("span", { class: "buttons" },
      button("Previous", place > 0, () => openDetail(items, place - 1)),
      button("Next", place < items.length - 1, () => openDetail(items, place + 1)),
      button("Close", true, () => dialog.close()))),
    html("div", { class: "halves" }, html("div", {}, left), html("div", {}, right)));
  document.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (dialog.open && step) openDetail(items, place + step);
  };
  if (!dialog.open) dialog.showModal();
}

function showDefectsOf(photo) {
  dialog.close();
  form.reset();
  form.words.value = photo.name;
  onlyPhoto = photo;
  applyFilters();
}

const labels = new Set(byPlace.map((defect) => cell(defect, "class")));
const elements = [...new Set(photos.map((photo) => photo.element).filter(Boolean))];
filled(form.label, {}, [...labels].sort().map((label) => new Option(classes.get(label)[0], label)));
filled(form.part, {}, elements.map((name) => new Option(name, name)));
form.part.hidden = !elements.length;
form.least.placeholder = `Max width from (${columns.get(widthKey).unit.symbol})`;
form.onsubmit = (event) => event.preventDefault();
form.oninput = (event) => {
  if (event.target === form.words) onlyPhoto = null;
  applyFilters();
};
if (setup.cable) drawCable(setup.cable);
applyFilters();
