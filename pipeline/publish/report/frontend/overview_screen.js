// The first screen: outcomes, failures by severity, subjects by score, what is open, and the state of the run.

import { createOutcomeBar, createOutcomeIcon, createScore, getFacetLabel } from "./badges.js";
import { createAlert, createElement, setChildren } from "./dom.js";
import { formatCount, formatDollars, formatNumber, formatTimestamp } from "./format.js";
import { buildFindingHref, buildHref } from "./routing.js";

const ROUTE_LABELS = { cheap: "Checked cheap answer", passages: "Answered from cited passages", full: "Read in full" };

export const createCard = (title, ...children) => createElement("section.card", createElement("h2", title), children);

export function createTable(headings, rows) {
  const createRow = (tag, cells) => createElement("tr", cells.map((cell) =>
    createElement(typeof cell === "number" ? `${tag}.number` : tag, typeof cell === "number" ? formatNumber(cell) : cell)));
  const header = headings.map((heading, column) => createElement(typeof rows[0]?.[column] === "number" ? "th.number" : "th", heading));
  return createElement("div.table-scroll", createElement("table.data",
    headings.length > 0 && createElement("thead", createElement("tr", header)), createElement("tbody", rows.map((cells) => createRow("td", cells)))));
}

const createCountLink = (count, label, hint, view, screen = "review") =>
  createElement("a.count-link", { href: buildHref(screen, view) },
    createElement("b", formatNumber(count)), createElement("span", label, hint && createElement("small", hint)));

function createTiles({ setup }, overview) {
  const createTile = (className, count, label, view) =>
    createElement(`a.tile.${className}`, { href: buildHref("grid", view) }, createElement("span", label), createElement("b", formatNumber(count)));
  const { counts } = setup.facets.outcome;
  const tiles = setup.has_outcomes
    ? ["fail", "undecided", "pass", "waived"].map((outcome) =>
      createTile(outcome, counts[outcome] ?? 0, [createOutcomeIcon(outcome), getFacetLabel(setup, "outcome", outcome)], { outcome }))
    : overview.groups.filter(({ count }, position) => count || position < 4).map(({ label, count, view }) => createTile("none", count, label, view));
  return [createElement("div.tiles", tiles), setup.has_outcomes && createOutcomeBar(counts)];
}

function createSubjectsCard({ setup }, { subjects }) {
  const isGraded = setup.has_outcomes;
  const rows = subjects.map((subject) => [
    createElement("a", { href: buildHref("list", { subject: subject.name }) }, subject.name),
    ...(isGraded
      ? [createScore(subject), subject.outcomes.fail ?? 0, subject.outcomes.undecided ?? 0,
        subject.max_severity && createElement(`span.severity.${subject.max_severity}`, subject.max_severity)]
      : [subject.groups[0], subject.groups[1] + subject.groups[2], subject.groups[3]]),
  ]);
  return createCard(isGraded ? "Subjects by score" : "Subjects with the most that is open",
    createTable(isGraded ? ["Subject", "Score", "Fail", "Undecided", "Worst"] : ["Subject", "Supported", "In doubt", "Gaps"], rows),
    setup.subject_count > rows.length &&
      createElement("a.more", { href: buildHref("grid", { sort: isGraded ? "score" : null }) }, `All ${formatCount(setup.subject_count, "subject")}`));
}

function createFailuresCard({ setup }, { failures }) {
  return failures.length > 0 && createCard("Failures by severity", failures.map(({ severity, count, questions }) =>
    createCountLink(count, createElement(`span.severity.${severity}`, getFacetLabel(setup, "severity", severity)),
      questions.map(([id, failureCount]) => `${id} (${formatNumber(failureCount)})`).join(", "), { outcome: "fail", severity })));
}

function createUndecidedCard({ setup }, { undecided }) {
  return undecided.length > 0 && createCard("Undecided, and why", undecided.map(([status, count]) =>
    createCountLink(count, getFacetLabel(setup, "status", status), status === "supported"
      ? "The answer cannot be compared with what is expected, or awaits a reviewer." : setup.status_meanings[status], { outcome: "undecided", status })));
}

function createChangesCard({ changes, change_line: changeLine, change_count: changeCount }) {
  const rows = changes.map(({ subject, question_id: questionId, previous, current }) => [
    createElement("a", { href: buildFindingHref(subject, questionId, "flag=changed") }, `${subject} · ${questionId}`), previous, current]);
  return createCard("What changed", createElement("p.muted", changeLine), rows.length > 0 && createTable(["Finding", "Was", "Now"], rows),
    changeCount > rows.length && createElement("a.more", { href: buildHref("grid", { flag: "changed" }) }, `All ${formatCount(changeCount, "change")}`));
}

function createGapsCard({ gaps }) {
  return gaps.length > 0 && createCard("Gaps by cause", createElement("p.muted", "A gap is something not established. It never means “no”."),
    gaps.map((cause) => createElement("details.cause", { open: cause.is_listed && cause.count <= 5 },
      createElement("summary", createElement("b", cause.label), ` ${formatNumber(cause.count)}`,
        cause.signed_off_count > 0 && `, ${formatNumber(cause.signed_off_count)} signed off`, cause.action && createElement("small", `Next step: ${cause.action}`)),
      cause.examples.map((gap) => createElement("p", createElement("b", gap.title), createElement("small", gap.detail))),
      cause.count > cause.examples.length && createElement("p.muted", "The rest are in gaps.parquet."))));
}

function createCascadeCard({ cascade }) {
  return cascade && createCard("Cascade", cascade.sentences.map((sentence) => createElement("p", sentence)),
    createElement("details", createElement("summary", "Route of each question"), createTable(["Question", "Route", "Sample", "Disagree"],
      cascade.questions.map((row) => [row.question_id, ROUTE_LABELS[row.route], row.sample_size, row.disagreement_count]))));
}

function createAuditCard({ audit }) {
  return audit && createCard("Measured by audit", audit.sentences.map((sentence) => createElement("p", sentence)),
    audit.by_status.map((sentence) => createElement("p.muted", sentence)));
}

export function createLiveRunCard(run) {
  const facts = [
    `${formatCount(run.requests_in_flight, "request")} in flight`,
    `${formatDollars(run.cost_usd)} so far (${formatDollars(run.cost_today_usd)} of ${formatDollars(run.daily_budget_usd)} today)`,
    run.due && `due ${formatTimestamp(run.due)}`,
  ];
  return createCard(run.running ? "A run is in progress" : "Batches are waiting for the next run",
    createElement("progress", { max: Math.max(1, run.subjects), value: run.subjects_done }),
    createElement("p", createElement("b", `${formatNumber(run.subjects_done)} of ${formatCount(run.subjects, "subject")} done`), ` · ${facts.filter(Boolean).join(" · ")}`));
}

export function createOverviewScreen(app) {
  const element = createElement("div.page.overview");
  const liveRun = createElement("div.live-run");
  const showStatus = () => setChildren(liveRun, (app.status?.run.running || app.status?.run.requests_in_flight > 0) && createLiveRunCard(app.status.run));

  async function refresh() {
    const { setup } = app;
    const overview = await app.source.getOverview();
    const attention = overview.attention.map(({ count, label, advice, view }) => createCountLink(count, label, advice, view));
    showStatus();
    setChildren(element,
      createElement("div.page-heading",
        createElement("div", createElement("h1", setup.title),
          createElement("p.muted", `${formatCount(setup.subject_count, "subject")} × ${formatCount(setup.questions.length, "question")} · ${setup.published_line}`)),
        !app.source.isReadOnly && createElement("a.button.primary", { href: buildHref("review") }, "Start reviewing")),
      createElement("p.engine", overview.engine_line),
      [...overview.warnings, setup.truncation_notice].map((warning) => warning && createAlert("warning", warning)),
      liveRun, createTiles(app, overview),
      createElement("div.columns",
        createElement("div", createSubjectsCard(app, overview), createChangesCard(overview)),
        createElement("div", createFailuresCard(app, overview), createUndecidedCard(app, overview),
          createElement("div.attention", createCard("Needs attention", attention.length ? attention : createElement("p.muted", "No finding is flagged.")))),
        createElement("div", createGapsCard(overview), createCascadeCard(overview), createAuditCard(overview),
          createCard("This run", createElement("dl.facts", overview.facts.map(([term, text]) => [createElement("dt", term), createElement("dd", text)]))))),
      createElement("footer.muted", `citebatch ${setup.version} · run ${setup.run_id}`));
  }
  return { element, showView: refresh, refresh, showStatus };
}
