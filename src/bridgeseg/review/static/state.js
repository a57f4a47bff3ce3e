// What the page knows, and the one way its parts hear of a change.

export const state = {
  colours: new Map(), // Class name to CSS colour, top class first.
  photos: new Map(), // Name to summary, each with its sightings.
  surfaces: new Map(), // Id to summary, which says which sightings are one defect.
  rows: [], // One for each physical defect.
  units: "metric", // Or "imperial", as the reports have them.
  tab: "defects",
  queue: [], // The rows that pass the filters, in order.
  photoQueue: [], // The same for photos.
  // The selection changes at once, and commands act on it alone. Only drawing waits for `picture`.
  row: null,
  others: new Set(), // Further selected rows.
  several: false, // A plain click adds to the selection, as Ctrl+click does.
  photo: null, // The summary of the chosen photo.
  onMap: false, // Its surface is shown in its place.
  picture: null, // That photo or map in full, with outlines; null while it is on its way.
  hidden: new Set(), // Classes whose outlines are off.
  outlines: true,
  tool: null,
  pointer: null, // Where the mouse is, in the picture.
  sketches: new Set(), // Shapes that are drawn but not yet saved.
  job: null, // How the inspection of further photos stands.
  problems: [], // One line for each file that could not be used.
  comparedAt: null, // Changes with the comparison with the previous inspection, and then with the verdicts on it.
  comparison: null,
  linking: false, // The server is still working out which sightings are one defect.
};

const bus = new EventTarget();

/**
 * Topics: "rows" (what the lists say), "regrouped" (which rows there are), "selection", "picture", "view" (what is
 * drawn on it), "tool", "command", "saving", "classes", "job", "comparison".
 */
export function on(topics, listener) {
  for (const topic of topics.split(" ")) bus.addEventListener(topic, () => listener());
}

/** For what only draws: however often it is asked to, it runs once, just before the next frame is painted. */
export function drawOn(topics, draw) {
  let asked = false;
  on(topics, () => {
    if (!asked) requestAnimationFrame(() => ((asked = false), draw()));
    asked = true;
  });
}

export const next = (topic) => new Promise((resolve) => bus.addEventListener(topic, resolve, { once: true }));
export const emit = (topic) => bus.dispatchEvent(new Event(topic));

export const selectedRows = () => (state.row ? [state.row, ...state.others] : []);

/** The row that one of the picture's shapes belongs to. */
export function rowOf(shape, { of, isMap } = state.picture) {
  return isMap ? of.rows?.get(shape.id) : of.sightings.get(shape.id)?.row;
}

export const shapeOf = (row, picture = state.picture) => (row ? picture?.defects.find((shape) => rowOf(shape, picture) === row) : undefined);
