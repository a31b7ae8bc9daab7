// The answer that is being written. Its events are described in assistant/loop/draft.py.
import { morphChildren } from "../sayso/morph.js";

const BLOCKS = "p, pre, pre > code, blockquote, ul, ol, li, table, tbody, tr, td";

/** Gives false if the page is behind, and must refresh to get this change. */
export function changeDraft({ position, at, end, html, text }) {
  const draft = document.getElementById("draft");
  if (!draft || position > Number(draft.dataset.position)) return false;
  const length = Number(draft.dataset.length);
  const follows = at ? at === length : position === Number(draft.dataset.position);
  if (!follows) return end <= length;

  const prose = draft.querySelector(".prose");
  draft.dataset.length = end;
  if (!at) unmarkDraft();
  const mark = markIn(prose);
  if (html === undefined) {
    (mark && !mark.nextElementSibling ? prose : lastBlock(prose)).append(text);
    return true;
  }
  const wanted = document.createElement("template");
  wanted.innerHTML = html; // The server has sanitised it.
  const hasSettledMore = markIn(wanted.content);
  morphChildren(prose, wanted.content, mark ? mark.nextSibling : prose.firstChild);
  if (hasSettledMore) mark?.remove();
  return true;
}

/** Call before a refresh, so that blocks pair up with the new ones and a selection survives. */
export function unmarkDraft() {
  document.querySelector("#draft > .prose > template")?.remove();
}

// What comes before the mark has settled.
function markIn(parent) {
  let node = parent.lastElementChild;
  while (node && !node.matches("template")) node = node.previousElementSibling;
  return node;
}

function lastBlock(parent) {
  const last = parent.lastElementChild;
  return last?.matches(BLOCKS) ? lastBlock(last) : parent;
}
