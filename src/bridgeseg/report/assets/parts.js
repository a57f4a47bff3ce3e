// The page's data, and the pieces that show one defect or one photo. Text enters the page only as text nodes.
const setup = JSON.parse(document.getElementById("setup").textContent);
const columns = new Map(setup.columns.map((column, place) => [column.key, { ...column, place }]));
const classes = new Map(Object.entries(setup.classes));
const photos = Array.from(document.querySelectorAll("script.photo"), (script) => {
  const photo = JSON.parse(script.textContent);
  script.remove();
  photo.defects = photo.defects.map(([cells, severity, states, box, widest, profile, picture]) => (
    { photo, cells, severity, states, box, widest, profile, picture }));
  return photo;
});

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function cell(defect, key) {
  const column = columns.get(key);
  if (!column) return null;
  return column.unit ? defect.cells[column.place] : defect.photo.texts[defect.cells[column.place]];
}

function figure(value, { decimals, symbol }) {
  const step = 10 ** -decimals;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const number = value > 0 && value < step / 2 ? `<${step.toFixed(decimals)}` : value.toLocaleString("en", digits);
  return `${number} ${symbol}`.trim();
}

function written(defect, key) {
  const value = cell(defect, key);
  return value !== null && columns.get(key).unit ? figure(value, columns.get(key).unit) : value;
}

// A size's column: real units where the photo has a scale, pixels where it has none.
const sizeKey = (defect, key) => (defect.photo.scaled || !columns.has(`${key}_px`) ? key : `${key}_px`);

function picture(address, alt) {
  const missing = () => html("div", { class: "missing" }, "Picture not included");
  if (!address) return missing();
  return html("img", { loading: "lazy", src: address, alt, onerror: (event) => event.target.replaceWith(missing()) });
}

function closeUp(defect) {
  const linked = defect.photo.pictures && `${defect.photo.pictures}/${cell(defect, "id")}.jpg`;
  return picture(defect.picture ?? linked, `Close-up of ${cell(defect, "class")} ${cell(defect, "id")}`);
}

function defectTitle(defect) {
  const [name, colour] = classes.get(cell(defect, "class"));
  return html("b", {}, html("span", { class: "dot", style: `background:${colour}` }), `${name} #${cell(defect, "id")}`);
}

function stateBadge(defect) {
  const state = cell(defect, "state");
  return state && html("span", { class: `state cs${defect.states[1]}` }, state);
}

function profileChart(defect, large) {
  const [widthKey, lengthKey] = [sizeKey(defect, "width"), sizeKey(defect, "length")];
  const median = cell(defect, widthKey);
  if (defect.profile.length < 4 || !median) return null;
  const perWidth = median / cell(defect, "width_px") / 100;
  const perLength = cell(defect, lengthKey) / cell(defect, "length_px");
  const distances = defect.profile.filter((_, place) => place % 2 === 0).map((value) => value * perLength);
  const widths = defect.profile.filter((_, place) => place % 2 === 1).map((value) => value * perWidth);
  const [right, height, left, bottom] = large ? [520, 150, 62, 130] : [220, 30, 0, 30];
  const [end, peak] = [distances.at(-1) || 1, Math.max(median, ...widths)];
  const x = (distance) => left + ((right - left) * distance) / end;
  const y = (width) => bottom - ((bottom - (large ? 8 : 2)) * width) / peak;
  const points = distances.map((distance, place) => `${x(distance)},${y(widths[place])}`).join(" ");
  const level = (width, kind) => svg("line", { x1: left, x2: right, y1: y(width), y2: y(width), class: kind });
  const label = (text, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  return svg("svg", { class: "profile", viewBox: `0 0 ${right} ${height}`, role: "img", "aria-label": "Width profile" },
    svg("polygon", { points: `${x(distances[0])},${bottom} ${points} ${right},${bottom}` }),
    svg("polyline", { points }),
    large && [
      ...[0, peak / 2, peak].flatMap((width) => [
        level(width, ""), label(figure(width, columns.get(widthKey).unit), left - 5, y(width) + 4, "end")]),
      level(median, "median"),
      label("Width along the longest branch; dashed: the median", left, height - 4, "start"),
      label(figure(end, columns.get(lengthKey).unit), right, height - 4, "end"),
    ]);
}

function factList(pairs) {
  const known = pairs.filter(([, text]) => text);
  return html("dl", { class: "facts" }, known.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
}

function quantityTable(photo) {
  if (!photo.quantities.length) return html("p", { class: "note" }, "No defect listed.");
  const row = (tag, texts) => html("tr", {}, texts.map((text, place) => html(tag, { class: place ? "number" : "" }, text)));
  return html("table", {}, row("th", setup.quantities[+photo.scaled]),
    photo.quantities.map((texts) => row("td", texts)));
}

function placeOf(defect) {
  if (cell(defect, "along") === null) return [defect.photo.name, defect.photo.element].filter(Boolean).join(" · ");
  return `${written(defect, "along")} along, ${written(defect, "clock")} o'clock`;
}

function defectCard(defect) {
  const isLine = classes.get(cell(defect, "class"))[2];
  const wanted = isLine ? ["max_width", "width", "length"] : ["area", "diameter", "length"];
  const keys = wanted.map((key) => sizeKey(defect, key)).filter((key) => cell(defect, key) !== null);
  return [closeUp(defect), html("div", { class: "words" },
    html("div", { class: "line" }, defectTitle(defect), stateBadge(defect)),
    html("dl", { class: "sizes" }, keys.map((key) =>
      html("div", {}, html("dt", {}, columns.get(key).title), html("dd", {}, written(defect, key))))),
    profileChart(defect, false),
    html("p", { class: "note" }, placeOf(defect)),
    html("p", { class: "note" }, `${defect.photo.scale} · ${cell(defect, "status")}`))];
}

function photoCard(photo) {
  return [picture(photo.overlay, "The photo with its defects outlined"), html("div", { class: "words" },
    html("div", { class: "line" }, html("b", {}, photo.name), photo.worst && stateBadge(photo.worst)),
    html("p", { class: "note" }, [photo.element, photo.scale, ...photo.notes].filter(Boolean).join(" · ")),
    quantityTable(photo))];
}

function wholePhoto(photo, defect) {
  const [width, height] = photo.size;
  const frame = html("a", { class: "whole", style: `width:min(100%,${(68 * width) / height}vh)` },
    picture(photo.overlay, "The photo with its defects outlined"));
  if (photo.pictures) filled(frame, { href: photo.overlay, target: "_blank" }, []);
  if (defect && photo.overlay) {
    const [left, top, right, bottom] = defect.box;
    const gap = Math.max(width, height) / 120;
    frame.append(svg("svg", { viewBox: `0 0 ${width} ${height}` },
      svg("rect", { x: left - gap, y: top - gap, width: right - left + 2 * gap, height: bottom - top + 2 * gap }),
      defect.widest && svg("circle", { cx: defect.widest[0], cy: defect.widest[1], r: gap })));
  }
  return frame;
}

const photoFacts = (photo) => [
  ["Element", photo.element], ["Scale", photo.scale], ["Taken", photo.taken?.replace("T", " ")],
  ["Notes on the photo", photo.notes.join(" ")],
];

function defectDetail(defect) {
  const { photo } = defect;
  const hidden = (key) => ["id", "class", "state"].includes(key) || (photo.scaled ? /_(px|low|high)$/ : /_(low|high)$/).test(key);
  const withInterval = (key) => (cell(defect, `${key}_low`) === null ? written(defect, key)
    : `${written(defect, key)} (90%: ${written(defect, `${key}_low`)} to ${written(defect, `${key}_high`)})`);
  const facts = setup.columns.filter(({ key }) => !hidden(key)).map(({ key, title }) => [title, withInterval(key)]);
  const frame = photo.pictures && cell(defect, "best_frame")?.split("/").map(encodeURIComponent).join("/");
  return {
    title: [defectTitle(defect), " ", stateBadge(defect), ` ${photo.name}`],
    left: [wholePhoto(photo, defect), defect.widest && html("p", { class: "note" }, "The circle marks the widest place."),
      factList(photoFacts(photo))],
    right: [
      html("div", { class: "close-ups" }, closeUp(defect),
        frame && html("a", { href: frame, target: "_blank" }, picture(frame, "The best frame"))),
      profileChart(defect, true), factList(facts)],
  };
}

function photoDetail(photo) {
  const list = html("button", { onclick: () => showDefectsOf(photo) }, "List its defects");
  return {
    title: [photo.name],
    left: [wholePhoto(photo)],
    right: [factList(photoFacts(photo)), quantityTable(photo), photo.worst && list],
  };
}
