// hx-swap="innerMorph" and "outerMorph" change only what differs, so a refresh keeps focus,
// selection, scroll positions, typed text and open <details>.

// Siblings are paired by key, and those without one by their order.
const keyOf = (node) => node?.dataset?.key ?? node?.getAttribute?.("id");

/** The children before `first` are left as they are. */
export function morphChildren(parent, wanted, first = parent.firstChild) {
  const wantedKeys = new Set([...wanted.children].map(keyOf));
  const byKey = new Map();
  const before = first ? first.previousSibling : parent.lastChild;
  for (let child = first, next; child; child = next) {
    next = child.nextSibling;
    if (!keyOf(child)) continue;
    if (wantedKeys.has(keyOf(child))) byKey.set(keyOf(child), child);
    else child.remove();
  }

  let cursor = before ? before.nextSibling : parent.firstChild;
  for (const node of [...wanted.childNodes]) {
    const match = keyOf(node) ? byKey.get(keyOf(node)) : keyOf(cursor) ? null : cursor;
    if (match?.nodeName !== node.nodeName) {
      parent.insertBefore(node, cursor);
      continue;
    }
    byKey.delete(keyOf(node));
    // Moving an element would blur it, so clear the way to it instead where that is possible.
    while (cursor !== match && !keyOf(cursor)) cursor = removeAndAdvance(cursor);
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
  // A partial element holds only its children from some key on.
  const firstKey = wanted.hasAttribute("data-partial") && keyOf(wanted.firstElementChild);
  const first = firstKey ? [...node.children].find((child) => keyOf(child) === firstKey) : undefined;
  morphChildren(node, wanted, first);
}

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "outerMorph",
  // Returns the elements for htmx to look over, or false for a style that is not ours.
  handleSwap(style, target, fragment) {
    if (style === "innerMorph") {
      morphChildren(target, fragment);
      return [...target.children];
    }
    if (style === "outerMorph") {
      morph(target, fragment.firstElementChild);
      return [target];
    }
    return false;
  },
});
