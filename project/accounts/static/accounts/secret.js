// Selected whole, ready to copy.
const secret = document.getElementById("secret");
secret.addEventListener("focus", () => secret.select());
secret.select();
