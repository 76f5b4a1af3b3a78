// One finding: its answer, why it needs attention, its claims and quotes, and its reviews.

import { createDocumentLink, createOutcomeBadge, describeAnswer, getFacetLabel, getOutcomeClasses } from "./badges.js";
import { createAlert, createElement } from "./dom.js";
import { formatCount, formatPercent, formatTimestamp, getRelativeName, restoreLineBreaks } from "./format.js";

const DECISION_LABELS = { accept: "accepted", reject: "rejected", correct: "corrected it to", waive: "waived", note: "noted", undo: "undid a decision" };
const NOTABLE_FLAGS = ["inferred", "calculated", "scan", "uncertain_layout"];

const createLabelledLine = (label, text) => text && createElement("p.detail", createElement("b", `${label} `), text);

function createQuote({ source }, subject, quote, { showContext, onSelectQuote }, quoteIndex) {
  const document = subject.documents[quote.document];
  const name = getRelativeName(subject.name, document.name);
  const location = [!(name === subject.name && quote.location) && name, quote.location].filter(Boolean).join(", ");
  const createContext = (text) => showContext && text && createElement("span.context", restoreLineBreaks(text));
  return createElement("blockquote", onSelectQuote ? { className: "selectable", onclick: () => onSelectQuote(quoteIndex) } : {},
    createElement("p", createContext(quote.before && `${quote.before} `), createElement(showContext ? "mark" : "span", restoreLineBreaks(quote.text)), createContext(quote.after && ` ${quote.after}`)),
    createElement("cite", onSelectQuote ? location : createDocumentLink(source, subject.name, document, location, quote.attachment ? null : quote.page),
      quote.ocr && " · read from a scan", quote.layout_uncertain && " · uncertain layout: compare it with the page"));
}

function createEvidence(app, subject, finding, options) {
  const quotes = finding.quotes ?? [];
  const isConflict = finding.profile.status === "contested";
  const claims = (finding.claims ?? []).map((claim, claimIndex) => {
    const ownQuotes = quotes.filter((quote) => quote.claim === claimIndex);
    const repeatsQuote = ownQuotes.length === 1 && ownQuotes[0].text === claim.text;
    return createElement(claim.retracted ? "div.claim.retracted" : "div.claim",
      !repeatsQuote && createElement("p.claim-text", claim.text),
      claim.retracted && createElement("p.muted", `Withdrawn. ${claim.reason ?? ""}`),
      !claim.retracted && claim.verdict === "partial" && createElement("p.muted", `Only partly supported. ${claim.reason ?? ""}`),
      ownQuotes.map((quote) => createQuote(app, subject, quote, options, quotes.indexOf(quote))));
  });
  const heading = isConflict ? "Each side of the conflict" : finding.profile.status === "not_found" ? "Near miss: related, but not an answer" : "Evidence";
  return claims.length > 0 && createElement(isConflict ? "section.evidence.conflict" : "section.evidence", createElement("h3", heading), claims);
}

function createAnswerTable(question, finding, { onSelectQuote }) {
  const rows = finding.rows.map(({ cells, claim }) => {
    const quoteIndex = (finding.quotes ?? []).findIndex((quote) => quote.claim === claim);
    const properties = onSelectQuote && quoteIndex >= 0 ? { className: "selectable", onclick: () => onSelectQuote(quoteIndex) } : {};
    return createElement("tr", properties, question.columns.map(({ name }) => createElement("td", cells[name])));
  });
  return createElement("div.table-scroll", createElement("table.data",
    createElement("thead", createElement("tr", question.columns.map(({ name }) => createElement("th", name)))), createElement("tbody", rows)));
}

function createReviews({ setup }, finding) {
  const history = finding.review_state?.history ?? [];
  if (!history.length) {
    return (finding.reviewer || finding.review_note) && createElement("section.reviews", createElement("h3", "Review"),
      createElement("p", createElement("b", finding.reviewer), finding.profile.review !== "none" && ` · ${getFacetLabel(setup, "review", finding.profile.review)}`),
      finding.review_note && createElement("p.note", finding.review_note));
  }
  return createElement("section.reviews", createElement("h3", "Reviews"), history.map((review) =>
    createElement(["current", "disputed"].includes(review.state) ? "div" : "div.inactive",
      createElement("p", createElement("b", review.reviewer), ` ${DECISION_LABELS[review.decision] ?? review.decision}`,
        review.corrected_answer && ` “${review.corrected_answer}”`, review.expires_on && ` until ${review.expires_on}`,
        createElement("span.muted", ` · ${formatTimestamp(review.reviewed_at)}${review.state === "current" ? "" : ` · ${review.state}`}`)),
      review.note && createElement("p.note", review.note))));
}

/** `options.onSelectQuote` makes the quotes selectable; `options.showContext` adds the text around each. */
export function createFindingCard(app, subject, finding, options) {
  const { setup } = app;
  const { profile, answer } = finding;
  const question = { id: finding.question_id, ...setup.questions.find(({ id }) => id === finding.question_id), ...finding.question };
  const flags = profile.flag.filter((flag) => NOTABLE_FLAGS.includes(flag));
  const isOverruled = finding.model_answer && finding.model_answer !== answer && ["corrected", "rejected", "disputed", "unsupported"].includes(profile.status);
  const explanation = finding.gap?.detail ?? (profile.status === "supported" ? null : finding.reason ?? setup.status_meanings[profile.status]);
  // The card already shows what is expected, what is missing and what the model said.
  const reasons = (finding.review_state?.reasons ?? []).filter((reason) => !/^(Expected|Missing|It said):|^It fails what/.test(reason));
  const footnotes = [
    finding.confidence != null && `${formatPercent(finding.confidence)} of similar reviewed findings were right`,
    finding.pages_total && `${finding.pages_read ?? 0} of ${formatCount(finding.pages_total, "page")} read`,
    finding.model, finding.finding_id,
  ];
  return createElement("article.finding",
    createElement("p.eyebrow", options.showSubject && `${subject.name} · `, question.id),
    createElement("h2", question.question),
    createElement(`div.verdict.${getOutcomeClasses(profile)}`,
      createElement(answer == null ? "p.answer.no-answer" : "p.answer", describeAnswer(setup, question, answer, profile)),
      createElement("div.badges", createOutcomeBadge(setup, profile.outcome, profile.severity),
        answer != null && createElement("span.badge", { title: setup.status_meanings[profile.status] }, getFacetLabel(setup, "status", profile.status)),
        flags.map((flag) => createElement("span.badge", `◐ ${getFacetLabel(setup, "flag", flag)}`)),
        !["none", profile.status].includes(profile.review) && createElement("span.badge", `✎ ${getFacetLabel(setup, "review", profile.review)}`)),
      question.expect && profile.outcome !== "none" && createElement("p.expected", `Expected: ${question.expect}`)),
    finding.rows && createAnswerTable(question, finding, options),
    isOverruled && createElement("p.detail", createElement("b", "The model said "), createElement("s", finding.model_answer)),
    (explanation || reasons.length > 0) && createElement("p.detail", [...new Set([...reasons, explanation])].join(" ")),
    !explanation?.includes(finding.missing) && createLabelledLine("Missing:", finding.missing),
    !reasons.length && flags.includes("inferred") && createLabelledLine("Inferred:", "no passage says so expressly."),
    !reasons.length && flags.includes("calculated") && createLabelledLine("Calculated:", "the value is worked out from the quotes, and is not in them."),
    createLabelledLine("Before:", subject.previous?.[question.id]),
    !finding.review_state && createLabelledLine("Next step:", finding.gap?.action),
    subject.is_truncated && createAlert("warning", "This file leaves this subject's quotes to evidence.parquet. citebatch serve shows them."),
    createReviews(app, finding),
    createEvidence(app, subject, finding, options),
    profile.status === "supported" && finding.reason && createElement("p.footnote", `The check: ${finding.reason}`),
    createElement("p.footnote", footnotes.filter(Boolean).join(" · ")));
}
