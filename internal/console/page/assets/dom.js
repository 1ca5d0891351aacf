// Elements are built from values and never from markup, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show changes only what differs, so that a refresh keeps the focus, the selection and the scrolling.
export function show(parent, ...children) {
  patch(parent, html("div", {}, children));
}

function patch(parent, model) {
  const wanted = [...model.childNodes];
  // Sections come and go above the one in use, which must not be mistaken for its neighbour.
  const ids = new Set(wanted.map((node) => node.id));
  for (const old of [...parent.children]) if (old.id && !ids.has(old.id)) old.remove();
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old || (node.id && node.id !== old.id)) return parent.insertBefore(node, old ?? null);
    if (old.nodeName !== node.nodeName || old.id !== node.id) return old.replaceWith(node);
    if (node.nodeType === Node.TEXT_NODE) {
      if (old.data !== node.data) old.data = node.data;
      return;
    }
    for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    if (old.nodeName === "INPUT" && old !== document.activeElement) old.value = node.value;
    patch(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
