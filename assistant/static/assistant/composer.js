// The message box. Its text leaves it only once the server has stored the message.

// Safari ends a composition just before the Enter that confirmed it, which has this code.
const COMPOSITION_KEY = 229;

export function setUpComposer(form) {
  const { text, key } = form.elements;
  let sent = "";

  // One key for one text: sending it again, after a double press or a lost reply, stores nothing.
  function write(value) {
    if (text.value !== value) text.value = value;
    key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    sessionStorage.setItem(form.dataset.unsent, JSON.stringify([value, key.value]));
  }

  // Unsent text outlives a reload, and a detour to sign in.
  const unsent = sessionStorage.getItem(form.dataset.unsent);
  if (unsent && !text.value) [text.value, key.value] = JSON.parse(unsent);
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

  form.addEventListener("htmx:beforeRequest", (event) => {
    if (event.target !== form) return;
    sent = text.value;
    if (!sent.trim()) event.preventDefault();
  });
  form.addEventListener("htmx:afterRequest", ({ target, detail: { xhr } }) => {
    if (target !== form || !(xhr.status === 204 || xhr.getResponseHeader("HX-Redirect"))) return;
    // Whatever was typed while the message was on its way stays.
    write(text.value.startsWith(sent) ? text.value.slice(sent.length) : text.value);
    form.dispatchEvent(new Event("chat:sent", { bubbles: true }));
  });
}
