// The marks that every screen shares. Colour means outcome; the quality of the evidence is a second, monochrome mark.

import { createElement } from "./dom.js";
import { formatAnswer, formatNumber, formatPercent } from "./format.js";

export const OUTCOME_SYMBOLS = { fail: "✕", undecided: "?", pass: "✓", waived: "~" };

export const getFacetLabel = (setup, facet, value) => setup.facets[facet].values[value] ?? value;

/** The answer or, where there is none, the status that says why. */
export const describeAnswer = (setup, question, answer, profile) =>
  answer == null ? getFacetLabel(setup, "status", profile.status) : formatAnswer(question, answer);

/** The CSS classes of a finding's colour. A pass on weak evidence is not filled with green. */
export const getOutcomeClasses = ({ outcome, flag }) => (flag.includes("weak") ? `${outcome}.weak` : outcome);

export const createOutcomeIcon = (outcome) =>
  createElement(`span.outcome-icon.${outcome}`, { ariaHidden: "true" }, OUTCOME_SYMBOLS[outcome]);

export function createOutcomeBadge(setup, outcome, severity) {
  if (outcome === "none") return null;
  const suffix = outcome === "fail" && severity && severity !== "none" ? ` · ${severity}` : "";
  return createElement(`span.badge.${outcome}`, `${OUTCOME_SYMBOLS[outcome]} ${getFacetLabel(setup, "outcome", outcome)}${suffix}`);
}

export function createMarks(profile) {
  const marks = [
    profile.flag.includes("weak") && ["◐", "Weak evidence"],
    profile.flag.includes("changed") && ["Δ", "Changed"],
    profile.is_signed_off && ["✎", "Reviewed"],
  ];
  return marks.filter(Boolean).map(([symbol, title]) => createElement("span.mark", { title, role: "img", ariaLabel: title }, symbol));
}

/** A stacked bar of `counts`, which maps each outcome to its number of findings. */
export function createOutcomeBar(counts) {
  const segments = Object.keys(OUTCOME_SYMBOLS).filter((outcome) => counts[outcome]).map((outcome) => {
    const segment = createElement(`i.${outcome}`, { title: `${formatNumber(counts[outcome])} ${outcome}` });
    segment.style.flexGrow = counts[outcome];
    return segment;
  });
  return createElement("span.outcome-bar", { ariaHidden: "true" }, segments);
}

export const createScore = (subject) =>
  subject.score != null && createElement("span.score", createElement("b", formatPercent(subject.score)), createOutcomeBar(subject.outcomes));

export function createDocumentLink(source, subject, document, text, page) {
  const url = document && source.getDocumentUrl(subject, document);
  if (!url) return createElement("span", { title: "No link can reach this file from here. Set link_base in the job file." }, text);
  return createElement("a", { href: page ? `${url.split("#")[0]}#page=${page}` : url, target: "_blank", rel: "noopener noreferrer" }, text);
}
