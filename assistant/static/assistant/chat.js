// The chat page: its list and its forms' errors.
import { failure } from "../sayso/shell.js";
import { setUpComposer } from "./composer.js";
import { setUpTranscript } from "./transcript.js";

const byId = (id) => document.getElementById(id);

byId("list-search")?.addEventListener("input", () => {
  byId("list-page").value = 1;
  htmx.trigger(byId("conversation-list"), "searched");
});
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
  const warn = (text) => {
    banner.querySelector("p").textContent = text;
    banner.hidden = false;
  };
  form.addEventListener("chat:warn", ({ detail }) => warn(detail));
  for (const type of ["htmx:responseError", "htmx:sendError"]) {
    form.addEventListener(type, (event) => {
      event.stopPropagation();
      warn(failure(event.detail.xhr));
    });
  }
}

if (byId("composer")) setUpComposer(byId("composer"));
if (byId("scroller")) setUpTranscript(byId("scroller"));
