// A ticket's page. A reply leaves its box only once the server has stored it.
import { setUpFiles } from "../assistant/files.js";
import { isStored, newKey, typedSince } from "../assistant/sending.js";

const POLL_MILLISECONDS = 5000;
const form = document.getElementById("ticket-reply");
const conversation = document.getElementById("conversation");

if (form) {
  const { text, key } = form.elements;
  let files = [];

  function write(value) {
    if (text.value !== value) text.value = value;
    key.value = newKey();
    sessionStorage.setItem(form.dataset.unsent, JSON.stringify([value, key.value, files]));
  }

  // Unsent text outlives a reload, and a detour to sign in.
  const unsent = sessionStorage.getItem(form.dataset.unsent);
  if (unsent && !text.value) [text.value, key.value, files] = JSON.parse(unsent);
  else write(text.value);
  setUpFiles(form, {
    remembered: files,
    onChange(stored) {
      files = stored;
      write(text.value);
    },
  });

  text.addEventListener("input", () => write(text.value));
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
    if (!isStored(xhr)) return;
    write(typedSince(requestConfig.formData.get("text"), text.value));
    document.getElementById("replies").scrollTop = 0;
  });
}

// Only its owner is told of what they and the assistant say.
if (conversation) {
  setInterval(() => document.hidden || htmx.trigger(conversation, "poll"), POLL_MILLISECONDS);
}
