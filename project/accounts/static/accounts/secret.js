// Selected whole, ready to copy.
const secret = document.getElementById("secret");
secret.addEventListener("focus", () => secret.select());
secret.select();

// A reload then fetches the page, instead of sending its form again.
history.replaceState(null, "");
