// Names that the admin's scripted widgets leave out, or put where screen readers ignore them.
function nameWidgets() {
  for (const select of document.querySelectorAll("select.admin-autocomplete")) {
    for (const box of select.parentElement.querySelectorAll(".select2 [role]")) {
      box.ariaLabel = select.labels[0]?.textContent;
    }
    django.jQuery(select).on("select2:open", () => nameOpenList(select));
  }
  for (const icon of document.querySelectorAll(".search-label-icon")) icon.role = "img";
}

// The list is added at the end of the page, outside every landmark.
function nameOpenList(select) {
  const list = document.querySelector("body > .select2-container--open");
  list.role = "region";
  for (const part of [list, ...list.querySelectorAll("input, [role=listbox]")]) {
    part.ariaLabel = select.labels[0]?.textContent;
  }
  const box = select.parentElement.querySelector("[role=combobox]");
  box.setAttribute("aria-controls", list.querySelector("[role=listbox]").id);
}

// Queued behind the widgets' own set-up.
addEventListener("load", () => window.django?.jQuery?.(nameWidgets));
