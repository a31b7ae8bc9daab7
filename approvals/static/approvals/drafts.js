// What a reviewer has typed about a request outlives a reload, for as long as the tab is open.
const scope = document.querySelector("[data-drafts]");
// An edit's fields are left out: they belong to one revision.
const boxes = scope?.querySelectorAll("textarea[id]:not(#edit *)") ?? [];

for (const box of boxes) {
  const key = `draft:${scope.dataset.drafts}:${box.id}`;
  box.value ||= sessionStorage.getItem(key) ?? "";
  box.addEventListener("input", () => sessionStorage.setItem(key, box.value));
  box.form.addEventListener("htmx:afterRequest", ({ detail }) => {
    // Unless they have typed on while it was being sent.
    if (!detail.successful || box.value !== detail.requestConfig.formData.get(box.name)) return;
    box.value = "";
    sessionStorage.removeItem(key);
  });
}
