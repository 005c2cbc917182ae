// Text reaches the page only through these, and so never as markup.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// setText and arrange leave alone what has not changed, so that a selection or a click survives an update.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  [...parent.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i] ?? null));
}

// fill is arrange for nodes that are made anew each time.
export function fill(parent, nodes) {
  arrange(parent, nodes.map((node, i) => (parent.children[i]?.isEqualNode(node) ? parent.children[i] : node)));
}

// mount shows a template, and returns a function that finds its parts.
export function mount(id) {
  const main = document.querySelector("main");
  main.className = id;
  main.replaceChildren(document.getElementById(id).content.cloneNode(true));
  return (selector) => main.querySelector(selector);
}
