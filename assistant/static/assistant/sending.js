// What every box for messages needs, so that words are neither lost nor doubled.

/** One key for one message: sending it again, after a double press or a lost reply, stores nothing. */
export function newKey() {
  // `randomUUID` would need HTTPS.
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The page of the conversation that a request started. Other redirects turn a request away. */
export function started(xhr) {
  return xhr.getResponseHeader("Conversation-Started") && xhr.getResponseHeader("HX-Redirect");
}

export function isStored(xhr) {
  return xhr.status === 204 || Boolean(started(xhr));
}

/** Whatever was typed while the message was on its way. */
export function typedSince(sent, text) {
  return text.startsWith(sent) ? text.slice(sent.length).trimStart() : text;
}
