// On each page in the frame: what a browser would do with a cookie is done with the credential.
import { toast } from "../sayso/shell.js";

const { body } = document;
const { widget } = window;
const { unreachable, failed } = document.getElementById("toasts").dataset;
const focusField = () => document.querySelector("[autofocus]")?.focus();

// So that the loader drops the unsent text of whoever was signed in before.
const { account } = document.querySelector(".widget-bar").dataset;
if (account !== undefined) widget.tell({ account });

body.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr } = event.detail;
  if (widget.follow((name) => xhr.getResponseHeader(name), xhr.status)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const message = event.target.closest("[data-tell]")?.dataset.tell;
  if (message) widget.tell({ [message]: true });
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented) return;
  const address = link.getAttribute("href");
  if ("file" in link.dataset) download(link).catch(() => toast(failed));
  else if ("back" in link.dataset) widget.go(widget.lastChat);
  else if (address.startsWith("#")) document.getElementById(address.slice(1))?.focus();
  else if (link.origin === location.origin && !link.closest(".prose")) widget.go(address);
  else return void Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  const options = { method: "POST", body: new FormData(form, event.submitter) };
  try {
    const response = await widget.fetch(new URL(form.getAttribute("action") ?? "", widget.page), options);
    if (!response) return;
    const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
    if (main) document.querySelector("main").replaceWith(main);
    else toast(failed);
    focusField();
  } catch {
    toast(unreachable);
  }
  form.ariaBusy = null;
});

addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && !isComposing && !document.querySelector("dialog[open], :popover-open")) widget.tell({ close: true });
});

const files = new Map();
function fileAt(address) {
  const load = async () => {
    const response = await widget.fetch(address);
    if (!response?.ok) throw new Error(`${address} could not be loaded.`);
    return URL.createObjectURL(await response.blob());
  };
  if (!files.has(address)) files.set(address, load());
  files.get(address).catch(() => files.delete(address));
  return files.get(address);
}

// Saved, never opened: a blob would be a page of this origin.
async function download(link) {
  const href = await fileAt(link.href);
  Object.assign(document.createElement("a"), { href, download: link.download || link.querySelector("img").alt }).click();
}

function showImages() {
  for (const image of document.querySelectorAll("img[data-file][src]:not([src^='blob:'])")) {
    fileAt(image.src).then((src) => Object.assign(image, { loading: "eager", src }), console.error);
    image.removeAttribute("src");
  }
}

new MutationObserver(showImages).observe(body, { subtree: true, childList: true, attributeFilter: ["src"] });
showImages();
if (widget.takesFocus) focusField();
