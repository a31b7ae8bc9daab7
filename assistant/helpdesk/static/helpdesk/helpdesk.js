// Reply boxes, the way from "Talk to a person" to its box, and an import's progress.
const { body } = document;
let isHandingOver = false;

body.addEventListener("keydown", (event) => {
  const form = event.target.closest("form[data-reply]");
  if (!form || event.key !== "Enter" || event.isComposing) return;
  if (!event.shiftKey) {
    event.preventDefault();
    form.requestSubmit();
  }
});

body.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (!detail.successful) return;
  if (target.matches("form[data-reply]")) {
    const box = target.elements.text;
    // Unless more was typed meanwhile.
    if (box.value === detail.requestConfig.formData.get("text")) box.value = "";
  }
  // The button is about to go.
  if (target.matches("[data-closes]")) document.getElementById("ticket-status").focus();
  isHandingOver ||= target.matches("[data-hand-over]");
});

body.addEventListener("htmx:afterSettle", () => {
  const box = [...document.querySelectorAll(".chat-ticket textarea")].at(-1);
  if (isHandingOver && box) {
    isHandingOver = false;
    box.focus();
  }
});

body.addEventListener("live:progress", ({ detail }) => {
  const bar = document.querySelector(`[data-upload="${detail.id}"] progress`);
  if (!bar) return;
  document.getElementById("upload-step").textContent = detail.text;
  if (detail.share) bar.value = detail.share;
  else bar.removeAttribute("value");
});
