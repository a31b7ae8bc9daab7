const on = (selector, type, handle) => document.querySelector(selector)?.addEventListener(type, handle);

on("[data-print]", "click", () => print());

on("[data-more-filters]", "click", ({ currentTarget: { form } }) => {
  form.classList.add("is-open");
  form.elements[1].focus();
});

// Leave empty fields out, so that the address is short enough to pass on.
on("[data-filters]", "formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// The browser streams an export straight to disk, so the server is asked how far it has got.
const PATIENCE_MS = 90_000;
let following;

async function follow(ticket) {
  const panel = document.getElementById("export-progress");
  const [bar, status] = panel.children;
  following = ticket;
  panel.hidden = false;
  bar.removeAttribute("value");
  status.textContent = panel.dataset.working;
  for (let heardAt = Date.now(); Date.now() - heardAt < PATIENCE_MS; ) {
    await new Promise((resume) => setTimeout(resume, 500));
    const { done, total } = await fetch(`${panel.dataset.url}${ticket}/`).then((r) => r.json()).catch(() => ({}));
    if (following !== ticket) return;
    if (done === undefined) continue;
    if (done !== bar.value) heardAt = Date.now();
    Object.assign(bar, { max: total || 1, value: total ? done : 1 });
    if (done === total) return void (status.textContent = panel.dataset.done);
  }
  status.textContent = panel.dataset.stalled;
}

for (const form of document.querySelectorAll("[data-export]")) {
  form.addEventListener("submit", () => follow((form.ticket.value = String(Date.now()))));
}
