// The findings of a view as a document to read or print. Filtered to one subject, it is that subject's page.

import { createDocumentLink, createScore } from "./badges.js";
import { addWordBreaks, createAlert, createElement, setChildren } from "./dom.js";
import { describeFilter, getActiveFilters } from "./filter_bar.js";
import { createFindingCard } from "./finding_card.js";
import { formatCount } from "./format.js";
import { buildHref, getRoute, removeSelection } from "./routing.js";

const MAX_LISTED_SUBJECTS = 100;
const MAX_LISTED_FINDINGS = 300;

function createSubjectSection(app, subject, questionIds) {
  const documents = subject.documents.map((document) => createElement("li",
    createDocumentLink(app.source, subject.name, document, document.name),
    createElement("span.muted", [document.type, document.date, document.pages_total && formatCount(document.pages_total, "page")].filter(Boolean).map((fact) => ` · ${fact}`)),
    document.gaps.map((gap) => createAlert("warning", gap))));
  const attributes = Object.entries(subject.attributes).filter(([name]) => name in app.setup.attributes).map(([name, values]) => createElement("span.badge", `${name}: ${values.join("; ")}`));
  return createElement("section.subject",
    createElement("div.page-heading", createElement("h1", addWordBreaks(subject.name)), createScore(subject)),
    createElement("div.badges", attributes), createElement("ul.documents", documents),
    subject.findings.filter((finding) => questionIds.includes(finding.question_id)).map((finding) =>
      createElement("div.card", createFindingCard(app, subject, finding, { showContext: false }))));
}

export function createListScreen(app) {
  const element = createElement("div.page.list");

  async function showView(view) {
    const { rows, subject_count: subjectCount } = await app.source.getRows(view, 0, MAX_LISTED_SUBJECTS);
    const sections = [];
    let findingCount = 0;
    for (const row of rows) {
      if (findingCount >= MAX_LISTED_FINDINGS) break;
      const questionIds = app.setup.questions.filter((_, column) => row.cells[column][2]).map(({ id }) => id);
      sections.push(createSubjectSection(app, await app.source.getSubject(row.name), questionIds));
      findingCount += questionIds.length;
    }
    if (`${view}` !== `${getRoute().view}`) return;
    const filters = getActiveFilters(view).filter(([key]) => key !== "subject").map(([key, value]) => describeFilter(app.setup, key, value));
    setChildren(element,
      createElement("div.page-heading",
        createElement("p.muted", [app.setup.title, app.setup.published_line, ...filters].join(" · ")),
        createElement("div.actions", createElement("button", { onclick: () => print() }, "Print"),
          createElement("a.button.primary", { href: buildHref("review", {}, removeSelection(view)) }, app.source.isReadOnly ? "Step through" : "Review these"))),
      sections.length < subjectCount && createAlert("warning", `These are the first ${sections.length} of ${formatCount(subjectCount, "subject")}. Filter the view to list others.`),
      sections.length ? sections : createElement("p.empty", "No finding matches."));
  }
  return { element, showView, refresh: () => showView(getRoute().view) };
}
