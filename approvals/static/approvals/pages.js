import "./drafts.js";
import "./keys.js";
import "./list.js";
import "./review.js";

const count = document.getElementById("nav-count");
const title = document.title.replace(/^\(\d+\+?\) /, "");

function showCount() {
  const waiting = count.textContent.trim();
  document.title = waiting ? `(${waiting}) ${title}` : title;
}

new MutationObserver(showCount).observe(count, { childList: true });
showCount();
