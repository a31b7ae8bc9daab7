// Ticks, and telling the server which rows are on show so that it keeps them in place.
const form = document.getElementById("bulk");
const rows = document.getElementById("rows");
const all = document.getElementById("tick-all");

const boxes = () => [...form.querySelectorAll("[name=id]:enabled")];

function showTicks() {
  const ticked = boxes().filter((box) => box.checked).length;
  for (const count of form.querySelectorAll("[data-tick-count]")) count.textContent = ticked;
  if (!all) return;
  all.checked = ticked > 0 && ticked === boxes().length;
  all.indeterminate = ticked > 0 && !all.checked;
  document.getElementById("ticked").hidden = ticked === 0;
}

all?.addEventListener("change", () => {
  boxes().forEach((box, index) => (box.checked = all.checked && index < form.dataset.most));
});
form?.addEventListener("change", showTicks);
// After Back, the browser restores ticks without a change event.
if (form) addEventListener("pageshow", () => setTimeout(showTicks));

rows?.addEventListener("htmx:configRequest", ({ detail }) => {
  for (const row of rows.querySelectorAll(".row")) detail.formData.append("shown", row.dataset.id);
});
rows?.addEventListener("htmx:afterSettle", showTicks);
