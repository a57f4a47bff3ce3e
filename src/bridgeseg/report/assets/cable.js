// A cable's unrolled sheath: its pictures side by side, the defects over them, and a bar for each metre.
function drawCable({ extent: [start, end, round], ticks, along, area, sheath, damage }) {
  const strip = document.getElementById("strip");
  const zoom = 300 / round;
  const span = (from, to) => `left:${(from - start) * zoom}px;width:${(to - from) * zoom}px`;
  const marks = (spans, kind) => spans.map(([from, to]) => html("div", { class: kind, style: span(1000 * from, 1000 * to) }));
  const stretches = photos.filter((photo) => photo.stretch);
  const listed = stretches.flatMap((photo) => photo.defects);

  const pictures = stretches.map(({ size: [width, height], stretch }) => {
    const [left, top, right, bottom] = stretch.window;
    const [across, down] = [100 / (right - left), 100 / (bottom - top)];
    const style = `left:${-left * across}%;top:${-top * down}%;width:${width * across}%;height:${height * down}%`;
    return html("div", { class: "stretch", style: span(...stretch.span) },
      filled(picture(stretch.picture, "Unrolled sheath"), { style }, []));
  });
  const outlines = stretches.flatMap((photo) => photo.stretch.paths).map((d, place) => {
    const [name, stroke] = classes.get(cell(listed[place], "class"));
    return svg("path", { d, stroke, onclick: () => openDetail(listed, place) },
      svg("title", {}, `${name}, ${placeOf(listed[place])}`));
  });
  strip.append(html("div", { style: span(start, end) },
    pictures, marks(sheath.unseen, "unseen"), marks(sheath.uncertain, "uncertain"),
    ticks.filter(([at]) => at < end).map(([at, reading]) =>
      html("span", { class: "tick", style: `left:${(at - start) * zoom}px` }, `${reading} ${along.symbol}`)),
    svg("svg", { viewBox: `${start} 0 ${end - start} ${round}`, preserveAspectRatio: "none" }, outlines)));

  const total = (areas) => Object.values(areas).reduce((sum, part) => sum + part, 0);
  const peak = Math.max(1, ...damage.map(total));
  const every = Math.ceil(damage.length / 20);
  filled(document.getElementById("metres"), {}, sheath.metres.map((metre, place) => html("div", {
    class: metre.seen_share < 0.5 ? "unseen" : "",
    title: `From ${figure(metre.start_m * along.factor, along)}: ${figure(total(damage[place]) * area.factor, area)} damaged, `
      + `${Math.round(100 * metre.seen_share)}% seen`,
    onclick: () => { strip.scrollLeft = (1000 * metre.start_m - start) * zoom; },
  }, html("span", {}, place % every ? "" : figure(metre.start_m * along.factor, { ...along, decimals: 0 })),
  Object.entries(damage[place]).map(([label, part]) =>
    html("div", { style: `height:${(100 * part) / peak}%;background:${classes.get(label)?.[1]}` })))));
}
