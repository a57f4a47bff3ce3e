// Building the page. Strings only ever become text nodes, so a file name or a note cannot turn into markup.

export const $ = (selector) => document.querySelector(selector);

export function el(tag, attributes = {}, ...children) {
  const node = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else node.setAttribute(name, value);
  }
  fill(node, ...children);
  return node;
}

/** Replace a node's children; empty values are skipped, so `condition && child` can be passed. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
}

export function toast(message, kind = "") {
  const node = el("div", { class: kind, onclick: () => node.remove() }, message);
  $("#toasts").append(node);
  setTimeout(() => node.remove(), kind === "error" ? 12000 : 2500);
}

export const complain = (error) => toast(error.message, "error");

/** Show a bar while `work(report)` runs; it calls `report(text, share)`. */
export async function withProgress(work) {
  const [text, bar] = [el("span"), el("progress", { max: 1 })];
  const node = el("div", {}, text, bar);
  try {
    return await work((message, share) => {
      text.textContent = message;
      if (share !== undefined) bar.value = share;
      $("#toasts").append(node);
    });
  } finally {
    node.remove();
  }
}
