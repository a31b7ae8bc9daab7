// A key works the element whose `data-shortcut` names it. No single key decides anything.
const useKeys = document.getElementById("use-keys");
const TYPING = "textarea, select, input:not([type=checkbox])";

useKeys.checked = localStorage.getItem("shortcuts") !== "off";
useKeys.addEventListener("change", () => localStorage.setItem("shortcuts", useKeys.checked ? "on" : "off"));

function step(by) {
  const links = [...document.querySelectorAll("#rows a.row-link")];
  const at = links.findIndex((link) => link.parentElement.contains(document.activeElement));
  links[at < 0 ? 0 : at + by]?.focus();
}

function sendOnCtrlEnter({ target }) {
  // Where a form has two outcomes, the choice is not ours to make.
  const buttons = [...target.form.elements].filter((element) => element.matches("button"));
  if (buttons.length === 1) buttons[0].click();
}

document.addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey } = event;
  const key = event.key?.toLowerCase() ?? "";
  if (key === "enter" && repeat && target.matches("button, summary, a")) return event.preventDefault();
  // The browser would submit the form, and with it a whole page of ticks.
  if (key === "enter" && target.matches("[type=checkbox]")) return event.preventDefault();
  if (key === "enter" && (ctrlKey || metaKey) && !repeat && target.matches("textarea")) return sendOnCtrlEnter(event);
  if (ctrlKey || metaKey || altKey || !useKeys.checked) return;
  if (target.matches(TYPING) || document.querySelector("dialog[open]")) return;

  // Someone who thinks that they are typing must not approve with "a" and a space.
  if (target.dataset.armed && key.length === 1 && key !== "a") {
    event.preventDefault();
    target.blur();
  }
  if (document.getElementById("rows")) {
    if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
    if (key === "x" && !repeat) return target.closest(".row")?.querySelector("input")?.click();
  }
  const worked = [...document.querySelectorAll("[data-shortcut]")].find((element) => element.dataset.shortcut === key);
  if (!worked || repeat || worked.closest(":disabled, [hidden]")) return;
  event.preventDefault();
  if (worked.matches("[data-decides]")) {
    worked.dataset.armed = "yes";
    worked.addEventListener("blur", () => delete worked.dataset.armed, { once: true });
  }
  if (worked.matches("[data-decides], textarea")) worked.focus({ focusVisible: true });
  else worked.click();
});
