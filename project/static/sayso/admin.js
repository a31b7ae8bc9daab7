// Names that the admin's scripted widgets leave out, or put where screen readers ignore them.
function nameWidgets() {
  for (const select of document.querySelectorAll("select.admin-autocomplete")) {
    for (const box of select.parentElement.querySelectorAll(".select2 [role]")) {
      box.ariaLabel = select.labels[0]?.textContent;
    }
  }
  for (const icon of document.querySelectorAll(".search-label-icon")) icon.role = "img";
}

// Queued behind the widgets' own set-up.
addEventListener("load", () => window.django?.jQuery?.(nameWidgets));
