// The screen and its view (filters, sort order and selection) are stored in the URL fragment: `#/grid?outcome=fail`.

const SELECTION_KEYS = ["at_subject", "at_question", "order"];

export function getRoute() {
  const [, screen, query] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  return { screen: screen ?? "overview", view: new URLSearchParams(query) };
}

/** Return a copy of `view` in which each key of `changes` has that value or list of values; null removes it. */
export function updateView(view, changes) {
  const updated = new URLSearchParams(view);
  for (const [key, values] of Object.entries(changes)) {
    updated.delete(key);
    for (const value of [values].flat()) if (value != null && value !== "") updated.append(key, value);
  }
  return updated;
}

export const removeSelection = (view) => updateView(view, Object.fromEntries(SELECTION_KEYS.map((key) => [key, null])));

export function buildHref(screen, changes = {}, view = "") {
  const query = updateView(view, changes).toString();
  return `#/${screen}${query ? `?${query}` : ""}`;
}

export const buildFindingHref = (subject, questionId, view = "") =>
  buildHref("review", { order: "grid", at_subject: subject, at_question: questionId }, view);

export function navigateTo(href) {
  location.hash = href;
}
