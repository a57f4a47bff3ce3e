// What the page knows, and the one way its parts hear of a change.

export const state = {
  colours: new Map(), // Class name to CSS colour, top class first.
  photos: new Map(), // Name to summary, each with the rows of its defects.
  tab: "defects",
  queue: [], // The rows that pass the filters, in order.
  photoQueue: [], // The same for photos.
  row: null, // The selected defect.
  anchor: null, // The other end of a selected range of rows.
  photo: null, // The open photo in full, with outlines.
  hidden: new Set(), // Classes whose outlines are off.
  outlines: true,
  tool: null,
};

const bus = new EventTarget();

/** Topics: "rows" (the lists), "selection", "photo" (the open one or its contents), "view" (what is drawn on it). */
export function on(topics, listener) {
  for (const topic of topics.split(" ")) bus.addEventListener(topic, () => listener());
}

export const emit = (topic) => bus.dispatchEvent(new Event(topic));

/** The selected defect in full, or undefined while its photo is on its way. */
export function selectedDefect() {
  const { row, photo } = state;
  return row && row.photo.name === photo?.name ? photo.defects.find((one) => one.id === row.id) : undefined;
}

export function selectedRows() {
  const ends = [state.row, state.anchor ?? state.row].map((row) => state.queue.indexOf(row));
  if (ends.includes(-1)) return state.row ? [state.row] : [];
  return state.queue.slice(Math.min(...ends), Math.max(...ends) + 1);
}
