// The message box. Its text leaves it only once the server has stored the message.
import { setUpAddressees } from "./addressees.js";
import { setUpFiles } from "./files.js";
import { isStored, newKey, started, typedSince } from "./sending.js";

// Safari ends a composition just before the Enter that confirmed it, which has this code.
const COMPOSITION_KEY = 229;

export function setUpComposer(form) {
  const { text, key, assistant } = form.elements;
  // Unsent text outlives a reload, and a detour to sign in. So does where it was going: each
  // empty chat names another new conversation, and a lost reply must not start two.
  let keptAs = form.dataset.unsent;
  const unsent = { ...JSON.parse(sessionStorage.getItem(keptAs)) };
  const remember = () => sessionStorage.setItem(keptAs, JSON.stringify(unsent));
  const isRestored = (unsent.text || unsent.files?.length) && !text.value;
  if (isRestored) [text.value, key.value] = [unsent.text, unsent.key];
  const place = `${keptAs} ${assistant?.value}`;
  if (!isRestored || unsent.place !== place) Object.assign(unsent, { place, action: form.getAttribute("hx-post") });
  let sent = "";

  function write(value) {
    if (text.value !== value) text.value = value;
    key.value = newKey();
    Object.assign(unsent, { text: value, key: key.value });
    if (!value && !countFiles()) unsent.action = form.getAttribute("hx-post");
    remember();
  }

  const countFiles = setUpFiles(form, {
    remembered: unsent.files,
    onChange(files) {
      unsent.files = files;
      write(text.value);
    },
  });
  setUpAddressees(form, {
    remembered: unsent.to,
    onChange(to, isChange) {
      unsent.to = to;
      if (isChange) write(text.value);
      else remember();
    },
  });
  if (matchMedia("(pointer: fine)").matches && !location.hash) text.focus();

  text.addEventListener("input", () => write(text.value));
  text.addEventListener("keydown", (event) => {
    const isComposing = event.isComposing || event.keyCode === COMPOSITION_KEY;
    if (event.key !== "Enter" || event.shiftKey || isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });

  for (const starter of document.querySelectorAll("[data-starter]")) {
    starter.addEventListener("click", () => {
      if (text.value !== starter.textContent) write(starter.textContent);
      form.requestSubmit();
    });
  }

  form.addEventListener("htmx:configRequest", ({ target, detail }) => {
    if (target === form) detail.path = unsent.to.address || unsent.action;
  });
  form.addEventListener("htmx:beforeRequest", (event) => {
    if (event.target !== form) return;
    sent = text.value;
    if (!sent.trim() && !countFiles()) event.preventDefault();
  });
  form.addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
    if (target !== form || !isStored(xhr)) return;
    write(typedSince(sent, text.value));
    form.dispatchEvent(new Event("chat:sent", { bubbles: true }));
  });
  // What is left in the empty chat's box goes with the conversation that it starts.
  document.body.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
    const path = started(xhr);
    if (!path) return;
    sessionStorage.setItem(keptAs, "{}");
    keptAs = `unsent:${path}`;
    delete unsent.to;
    remember();
  });
}
