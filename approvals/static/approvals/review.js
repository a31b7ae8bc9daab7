// One request's page: nothing is approved by a stray click, or on an outdated view.
const SETTLE_MILLISECONDS = 600;
const RESEND_MILLISECONDS = 3000;
const notice = document.getElementById("notice");
const reject = document.getElementById("reject");
const conversation = document.querySelector(".conversation-scroll");

// The second half of a double click would land on the next request's button.
for (const button of document.querySelectorAll("[data-decides]")) {
  button.ariaDisabled = "true";
  setTimeout(() => (button.ariaDisabled = null), SETTLE_MILLISECONDS);
  button.addEventListener("click", (event) => {
    if (event.detail > 1 || (event.detail && button.ariaDisabled)) event.preventDefault();
  });
}

// Sent twice, a decision would be answered with "already decided".
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[method=post]:not([hx-post])")) return;
  if (event.timeStamp - sentAt < RESEND_MILLISECONDS) event.preventDefault();
  else sentAt = event.timeStamp;
});

notice?.addEventListener("htmx:afterSettle", () => {
  document.getElementById("choices").disabled = Boolean(notice.querySelector("[data-blocks]"));
});

// Someone who is writing a rejection is not about to approve.
function openReject(isOpen) {
  reject.open = isOpen;
  const approve = document.getElementById("approve");
  if (approve) approve.disabled = isOpen;
  reject.querySelector(isOpen ? "textarea" : "summary").focus();
}

reject?.querySelector("summary").addEventListener("click", (event) => {
  // By hand, because `toggle` comes too late for a quick typist's first letter.
  event.preventDefault();
  openReject(!reject.open);
});
reject?.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") openReject(false);
});

// A link may lead to a result that is folded away.
function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!conversation?.contains(target)) return;
  if (target.matches("details")) target.open = true;
  target.scrollIntoView({ block: "nearest" });
}

if (conversation) conversation.scrollTop = conversation.scrollHeight;
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
document.querySelector("#edit [aria-invalid=true]")?.focus();
