// The admin's autocomplete replaces a select with boxes that have no name. Give them its label's.
function nameBoxes() {
  for (const select of document.querySelectorAll("select.admin-autocomplete")) {
    for (const box of select.parentElement.querySelectorAll(".select2 [role]")) {
      box.ariaLabel = select.labels[0]?.textContent;
    }
  }
}

// Queued behind the widget's own set-up.
addEventListener("load", () => window.django?.jQuery?.(nameBoxes));
