// The chat page: its list, its forms' errors, and what screen readers hear.
import { announce, failure } from "../sayso/shell.js";
import { setUpComposer } from "./composer.js";
import { setUpTranscript } from "./transcript.js";

const byId = (id) => document.getElementById(id);

if (byId("composer")) setUpComposer(byId("composer"));
if (byId("scroller")) setUpTranscript(byId("scroller"));

byId("conversation-list")?.addEventListener("click", ({ target, currentTarget }) => {
  const page = target.closest("[data-page]")?.dataset.page;
  if (!page) return;
  byId("list-page").value = page;
  htmx.trigger(currentTarget, "paged");
  currentTarget.scrollTop = 0;
});

// A form with a place for errors shows them there, beside the text that it keeps.
for (const banner of document.querySelectorAll("form [data-error]")) {
  const form = banner.closest("form");
  form.addEventListener("htmx:beforeRequest", () => (banner.hidden = true));
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) form.closest("dialog")?.close();
  });
  for (const type of ["htmx:responseError", "htmx:sendError"]) {
    form.addEventListener(type, (event) => {
      event.stopPropagation();
      banner.querySelector("p").textContent = failure(event.detail.xhr);
      banner.hidden = false;
    });
  }
}

// Whatever is marked `data-announce` is read out once when it arrives, and again if it changes.
const heard = new Map();

function news() {
  const parts = [...document.querySelectorAll("[data-announce]")];
  const idOf = (part) => part.closest("[id]").id;
  // Entries above the first one that was here before are earlier pages, not news.
  const firstKnown = parts.findIndex((part) => heard.has(idOf(part)) && part.closest("#transcript"));
  return parts.flatMap((part, index) => {
    const text = `${part.dataset.announce} ${part.textContent}`.replace(/\s+/g, " ").trim();
    const isNews = text && text !== heard.get(idOf(part)) && index >= firstKnown;
    heard.set(idOf(part), text);
    return isNews ? [text] : [];
  });
}

news();
document.body.addEventListener("htmx:afterSwap", () => news().forEach(announce));
