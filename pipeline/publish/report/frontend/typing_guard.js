// Text that misses its input must not run as shortcuts: "Arizona" would accept one finding and reject the next.

import { isTextInput } from "./dom.js";

const TYPING_TIMEOUT_MS = 1000;

let typingEndsAt = 0;

/** Treat the next characters as text, until Enter, Escape, Tab or `TYPING_TIMEOUT_MS` without a character. */
export function startTypingInterval() {
  typingEndsAt = performance.now() + TYPING_TIMEOUT_MS;
}

/** Record a keydown `event`, and return whether it is a character of text. */
export function trackTyping(event) {
  if (["Enter", "Escape", "Tab"].includes(event.key)) typingEndsAt = 0;
  const isText = event.key?.length === 1 && (isTextInput(event.target) || event.timeStamp < typingEndsAt);
  if (isText) startTypingInterval();
  return isText;
}
