// Vertices to drag. A traced outline has one at every pixel step, so only those that carry its shape get a handle;
// between two handles the outline stays exactly as it was until one of them moves.

export const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

function distanceToSegment(point, [x, y], [endX, endY]) {
  const [dx, dy] = [endX - x, endY - y];
  const along = Math.max(0, Math.min(1, ((point[0] - x) * dx + (point[1] - y) * dy) / (dx * dx + dy * dy || 1)));
  return distance(point, [x + along * dx, y + along * dy]);
}

/** Douglas-Peucker: the indices from `first` up to, and not including, `last` that matter at `tolerance`. */
function corners(points, first, last, tolerance) {
  let [furthest, most] = [first, tolerance];
  for (let i = first + 1; i < last; i++) {
    const away = distanceToSegment(points[i], points[first], points[last]);
    if (away > most) [furthest, most] = [i, away];
  }
  return furthest === first ? [first] : [...corners(points, first, furthest, tolerance), ...corners(points, furthest, last, tolerance)];
}

/** A chain is a list of handles, each `{ at, tail }`: its point, and the points between it and the next handle. */
export function chainOfRing(ring, tolerance) {
  const kept = corners([...ring, ring[0]], 0, ring.length, tolerance);
  return kept.map((index, i) => ({ at: ring[index], tail: ring.slice(index + 1, kept[i + 1]) }));
}

export const chainOfLine = (line) => line.map((at) => ({ at, tail: [] }));
export const pointsOf = (chain) => chain.flatMap(({ at, tail }) => [at, ...tail]);

export function move(chain, index, point) {
  chain[index] = { at: point, tail: [] };
  chain.at(index - 1).tail = [];
}

export function remove(chain, index) {
  chain.at(index - 1).tail = [];
  chain.splice(index, 1);
}

/** The handle within `reach` of a point; failing that, a new one on the nearest edge within reach. */
export function grab(chains, closed, point, reach) {
  const all = chains.flatMap((chain) => chain.map((handle, index) => ({ chain, index, handle })));
  const nearest = (measure) => all.map((one) => ({ ...one, away: measure(one) })).filter((one) => one.away < reach).sort((a, b) => a.away - b.away)[0];
  const handle = nearest(({ handle: { at } }) => distance(point, at));
  if (handle) return handle;
  const edge = nearest(({ chain, index, handle: { at } }) =>
    closed || index + 1 < chain.length ? distanceToSegment(point, at, chain[(index + 1) % chain.length].at) : Infinity);
  return edge && { ...edge, isNew: true };
}
