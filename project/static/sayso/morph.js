// hx-swap="innerMorph" and "outerMorph" change only what differs, so a refresh keeps focus,
// selection, scroll positions, typed text and open <details>. Elements are paired by id.

export function morphChildren(parent, wanted) {
  const wantedIds = new Set([...wanted.children].map((child) => child.id));
  const byId = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (wantedIds.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }

  let cursor = parent.firstChild;
  for (const node of [...wanted.childNodes]) {
    const match = node.id ? byId.get(node.id) : cursor?.id ? null : cursor;
    if (match?.nodeName !== node.nodeName) {
      parent.insertBefore(node, cursor);
      continue;
    }
    // Moving an element would blur it, so clear the way to it instead where that is possible.
    while (cursor !== match && !cursor.id) cursor = removeAndAdvance(cursor);
    if (cursor === match) cursor = cursor.nextSibling;
    else parent.insertBefore(match, cursor);
    morph(match, node);
  }
  while (cursor) cursor = removeAndAdvance(cursor);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function morph(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    // Appending keeps a selection inside the text.
    if (wanted.data.startsWith(node.data)) node.appendData(wanted.data.slice(node.length));
    else node.data = wanted.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, wanted);
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "outerMorph",
  handleSwap(style, target, fragment) {
    if (style === "innerMorph") morphChildren(target, fragment);
    else if (style === "outerMorph") morph(target, fragment.firstElementChild);
    else return false;
    return [target];
  },
});
