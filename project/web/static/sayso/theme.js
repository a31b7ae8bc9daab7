// Runs before the first paint, so the wrong theme never flashes. Django's admin shares the key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
