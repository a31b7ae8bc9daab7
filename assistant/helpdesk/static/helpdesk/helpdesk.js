// Where focus goes once a ticket is closed, and an import's progress.
const { body } = document;

body.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  // The button is about to go.
  if (detail.successful && target.matches("[data-closes]")) {
    document.getElementById("ticket-status").focus();
  }
});

body.addEventListener("live:progress", ({ detail }) => {
  const bar = document.querySelector(`[data-upload="${detail.id}"] progress`);
  if (!bar) return;
  document.getElementById("upload-step").textContent = detail.text;
  if (detail.share) bar.value = detail.share;
  else bar.removeAttribute("value");
});
