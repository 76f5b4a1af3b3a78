// The data source of report.html: JSON script elements in the page itself.

import { saveFile } from "./dom.js";
import { evaluateView, splitAnswer } from "./embedded_query.js";
import { removeSelection } from "./routing.js";

const ITEMS_BEFORE_SELECTION = 50;

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);

/** Read the index, whose subjects are stored by column, and give each subject an object. */
function readIndex() {
  const index = readJson("index");
  const [labels, attributes] = [new Map(Object.entries(index.labels)), Object.entries(index.attributes)];
  const subjects = index.subject_names.map((name, row) => {
    const outcomes = {};
    for (const code of index.profile_codes[row]) {
      const { outcome } = index.profiles[code];
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    }
    const values = attributes.filter(([, column]) => column[row]).map(([key, column]) => [key, [column[row]]]);
    return { name, label: labels.get(name), score: index.scores[row], outcomes, attributes: Object.fromEntries(values) };
  });
  return { ...index, subjects };
}

/** Quote a CSV field, with an apostrophe before text that a spreadsheet would evaluate as a formula. */
const encodeCsvField = (value) =>
  typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"` : (value ?? "");

export class EmbeddedSource {
  isReadOnly = true;
  #setup = readJson("setup");
  #index = readIndex();
  #detailElements = document.querySelectorAll("script[data-details]");
  #quotesByRow = [];
  #lastQuery = {};

  getSetup = async () => this.#setup;
  getOverview = async () => readJson("overview");
  getQuestionSummaries = async () => readJson("question-summaries");

  async getValues(questionId) {
    const column = this.#setup.questions.findIndex(({ id }) => id === questionId);
    const { texts, units } = this.#index.answers[column];
    const codes = this.#index.answer_codes.map((row) => row[column]).filter((code) => code >= 0);
    const countValues = (values) =>
      [...Map.groupBy(values, (value) => value)].map(([value, group]) => [value, group.length]).sort((a, b) => b[1] - a[1]);
    return {
      values: countValues(codes.flatMap((code) => splitAnswer(this.#setup.questions[column], texts[code]))),
      units: countValues(codes.map((code) => units[code]).filter(Boolean)).map(([unit]) => unit),
    };
  }

  async getRows(view, offset, limit) {
    const rows = this.#evaluate(view);
    return {
      subject_count: rows.length,
      finding_count: rows.reduce((sum, { matches }) => sum + matches.filter(Boolean).length, 0),
      columns: [...this.#setup.questions.keys()].filter((column) => rows.some(({ matches }) => matches[column])),
      profiles: this.#index.profiles,
      rows: rows.slice(offset, offset + limit).map(({ row, matches }) => ({
        ...this.#index.subjects[row],
        cells: matches.map((isMatch, column) => [this.#index.profile_codes[row][column], this.#getAnswer(row, column), isMatch]),
      })),
    };
  }

  async getQueue(view, limit) {
    const { questions } = this.#setup;
    const { subjects, profiles, profile_codes: profileCodes } = this.#index;
    let cells = this.#evaluate(view).flatMap(({ row, matches }) => matches.flatMap((isMatch, column) => (isMatch ? [[row, column]] : [])));
    let start = 0;
    if (view.get("order") === "grid") {
      const selected = view.get("at_subject");
      start = Math.max(0, cells.findIndex(([row]) => subjects[row].name === selected) - ITEMS_BEFORE_SELECTION);
    } else {
      const getRank = ([row, column]) => profiles[profileCodes[row][column]].rank;
      cells = cells.sort((first, second) => getRank(first) - getRank(second));
    }
    const items = cells.slice(start, start + limit).map(([row, column]) => ({
      subject: subjects[row].name,
      label: subjects[row].label,
      question_id: questions[column].id,
      answer: this.#getAnswer(row, column),
      profile: profiles[profileCodes[row][column]],
    }));
    return { total: cells.length, has_more: start + limit < cells.length, items };
  }

  async getSubject(name) {
    const row = this.#index.subjects.findIndex((subject) => subject.name === name);
    if (row < 0) throw new Error(`This report has no subject named “${name}”.`);
    const details = this.#readDetails(row);
    const findings = this.#setup.questions.map(({ id }, column) => ({
      ...details?.findings[column],
      question_id: id,
      answer: this.#getAnswer(row, column),
      profile: this.#index.profiles[this.#index.profile_codes[row][column]],
    }));
    const documents = details?.documents ?? [];
    return { ...this.#index.subjects[row], documents, findings, previous: this.#index.previous[name], is_truncated: !details };
  }

  /** Resolve a document's link for the address at which this page was opened; null if no browser could follow it. */
  getDocumentUrl(subject, { link }) {
    if (!link) return null;
    // Relative links start at the run's directory, which is one level deeper than its `latest` alias.
    const isAlias = /\/(latest|interim)\/[^/]*$/.test(location.pathname);
    const runUrl = new URL(isAlias ? `../runs/${this.#setup.run_id}/` : "./", location.href);
    if (!link.startsWith("file:") || location.protocol === "file:") return new URL(link, runUrl).href;
    // A page served over HTTP may not link to `file:`, so the link retraces the path from the run's directory.
    if (!this.#setup.run_directory_url) return null;
    const [from, to] = [this.#setup.run_directory_url, link].map((url) => url.split("/"));
    const commonLength = from.findIndex((segment, position) => segment !== to[position]);
    const parentCount = from.length - 1 - commonLength;
    const isOutsideServerRoot = parentCount > runUrl.pathname.split("/").length - 2;
    return isOutsideServerRoot ? null : new URL(`./${"../".repeat(parentCount)}${to.slice(commonLength).join("/")}`, runUrl).href;
  }

  async exportView(view, format, fileName) {
    const { columns, profiles, rows } = await this.getRows(view, 0, Infinity);
    const attributes = Object.keys(this.#setup.attributes);
    const header = columns.map((column) => this.#setup.questions[column].id).flatMap((id) => [id, `${id}: outcome`, `${id}: status`, `${id}: flags`]);
    const lines = rows.map((row) => [
      row.name,
      row.score,
      ...attributes.map((name) => row.attributes[name]?.join("; ")),
      ...columns.map((column) => row.cells[column]).flatMap(([code, answer]) =>
        [answer, profiles[code].outcome === "none" ? null : profiles[code].outcome, profiles[code].status, profiles[code].flag.join(" ")]),
    ]);
    const csv = [["subject", "score", ...attributes, ...header], ...lines].map((line) => `${line.map(encodeCsvField).join(",")}\r\n`);
    saveFile(fileName, new Blob(["\ufeff", ...csv], { type: "text/csv" }));
  }

  #getAnswer(row, column) {
    return this.#index.answers[column].texts[this.#index.answer_codes[row][column]] ?? null;
  }

  #readDetails(row) {
    return this.#detailElements[row] && JSON.parse(this.#detailElements[row].textContent);
  }

  #getQuotes = (row, column) => {
    this.#quotesByRow[row] ??= this.#readDetails(row)?.findings.map((finding) => (finding.quotes ?? []).map(({ text }) => text)) ?? [];
    return this.#quotesByRow[row][column] ?? [];
  };

  #evaluate(view) {
    const key = removeSelection(view).toString();
    if (key !== this.#lastQuery.key) this.#lastQuery = { key, rows: evaluateView(view, this.#index, this.#setup, this.#getQuotes) };
    return this.#lastQuery.rows;
  }
}
