// Each question across subjects: its outcomes, the distribution of its answers, and its summary.

import { createDocumentLink, createOutcomeBar, getFacetLabel } from "./badges.js";
import { createElement, setChildren } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { buildHref } from "./routing.js";

function createChart({ caption, bars }, maxCount) {
  return createElement("table.chart", caption && createElement("caption", caption), bars.map(({ label, firm, reserved }) => {
    const segments = Object.entries({ firm, reserved }).map(([className, count]) => {
      const segment = createElement(`i.${className}`);
      segment.style.width = `${(100 * count) / maxCount}%`;
      return segment;
    });
    return createElement("tr", createElement("th", { scope: "row" }, label), createElement("td.bar", segments),
      createElement("td.number", formatNumber(firm + reserved), reserved > 0 && createElement("small", { title: "With reservations" }, ` ◐ ${formatNumber(reserved)}`)));
  }));
}

function createProse({ source }, { sections, rests_on: restsOn }) {
  const createCitation = (quote) => createElement("blockquote", createElement("p", quote.text),
    createElement("cite", createDocumentLink(source, quote.subject, quote.document, quote.location, quote.page)));
  return createElement("div.prose", Object.entries(sections).map(([heading, sentences]) => [
    createElement("h3", heading),
    sentences.map(({ text, quotes, quote_count: quoteCount }) => createElement("details",
      createElement("summary", text, createElement("span.muted", ` ${formatCount(quoteCount, "quote")}`)), quotes.map(createCitation))),
  ]), createElement("p.muted", restsOn));
}

function createQuestionCard(app, question, summary) {
  const createLinks = (facet) => Object.entries(summary[facet]).filter(([value]) => value !== "none").map(([value, count]) =>
    createElement(`a.${facet === "outcome" ? `badge.${value}` : "badge"}`, { href: buildHref("grid", { question: question.id, [facet]: value }) },
      `${formatNumber(count)} ${getFacetLabel(app.setup, facet, value).toLowerCase()}`));
  const maxCount = Math.max(1, ...summary.charts.flatMap(({ bars }) => bars.map(({ firm, reserved }) => firm + reserved)));
  const rules = [question.expect && `Expected: ${question.expect}`, question.severity && `Severity: ${question.severity}`, question.when && `Asked when ${question.when}`];
  return createElement("section.card.question",
    createElement("div.stack", createElement("a.eyebrow", { href: buildHref("grid", { question: question.id }) }, question.id),
      createElement("h2", question.question), createElement("p.muted", rules.filter(Boolean).join(" · ")),
      question.expect && createOutcomeBar(summary.outcome), createElement("div.badges", createLinks("outcome")), createElement("div.badges", createLinks("status"))),
    createElement("div", summary.charts.length ? summary.charts.map((chart) => createChart(chart, maxCount)) : createElement("p.muted", "No answers.")),
    summary.prose && createProse(app, summary.prose));
}

export function createQuestionsScreen(app) {
  const element = createElement("div.page");
  async function showView() {
    const summaries = await app.source.getQuestionSummaries();
    setChildren(element, createElement("h1", "Questions"), app.setup.questions.map((question, column) => createQuestionCard(app, question, summaries[column])));
  }
  return { element, showView, refresh: showView };
}
