// allauth would only log a passkey's failure.
import { toast } from "../sayso/shell.js";

document.addEventListener("allauth.error", () => {
  toast(document.querySelector("[data-passkey-failed]").dataset.passkeyFailed);
});
