// What screen readers hear without asking.
const heard = new Map();

function announce(text) {
  const line = document.createElement("p");
  line.textContent = text;
  document.getElementById("announcer").append(line);
  setTimeout(() => line.remove(), 30_000);
}

// Whatever is marked `data-announce` is read out once when it arrives, and again if it changes.
function news() {
  const parts = [...document.querySelectorAll("[data-announce]")];
  const idOf = (part) => part.closest("[id]").id;
  const isEntry = (part) => part.closest("#transcript");
  // Entries above the first one that was here before are earlier pages, not news.
  const firstKnown = parts.findIndex((part) => isEntry(part) && heard.has(idOf(part)));
  const fresh = parts.flatMap((part, index) => {
    const text = `${part.dataset.announce} ${part.textContent}`.replace(/\s+/g, " ").trim();
    const isNews = text && text !== heard.get(idOf(part)) && (index >= firstKnown || !isEntry(part));
    heard.set(idOf(part), text);
    return isNews ? [text] : [];
  });
  // What has gone is news if it comes back, as a pause may.
  for (const id of heard.keys()) if (!document.getElementById(id)) heard.delete(id);
  return fresh;
}

news();
document.body.addEventListener("htmx:afterSwap", () => news().forEach(announce));
// A view raises this with django-htmx's `trigger_client_event`.
document.body.addEventListener("announce", ({ detail }) => announce(detail.text));
