// Evaluates a view on the index embedded in report.html. `application/browsing/view_query.py` does the same on the
// server, and a test compares the two.

const WORD_CHARACTER = "\\p{L}\\p{N}";
const UNSPACED_SCRIPT = /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/;
const MILLISECONDS_PER_DAY = 86_400_000;

/** Compile each word or "quoted phrase" of `text` to a whole-word pattern. A trailing `*` matches any ending. */
function compileSearchTerms(text) {
  const terms = [...text.normalize("NFC").matchAll(/["“”]([^"“”]+)["“”]|([^\s"“”]+)/g)].map((match) => match[1] ?? match[2]);
  return terms.filter((term) => term.trim()).map((term) => {
    const words = term.match(new RegExp(`[${WORD_CHARACTER}]+`, "gu"));
    if (!words) return new RegExp(term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "u");
    const start = UNSPACED_SCRIPT.test(words[0][0]) ? "" : `(?:^|[^${WORD_CHARACTER}])`;
    const end = term.endsWith("*") || UNSPACED_SCRIPT.test(words.at(-1).at(-1)) ? "" : `(?:$|[^${WORD_CHARACTER}])`;
    return new RegExp(start + words.join(`[^${WORD_CHARACTER}]+`) + end, "iu");
  });
}

const getPrefixedKeys = (view, prefix) => [...new Set(view.keys())].filter((key) => key.startsWith(prefix));

export const splitAnswer = (question, text) => (question.type === "list" ? text.split("|") : [text]);

function matchesAnswerFilter(view, question, answers, code, unitScales) {
  const values = view.getAll(`is.${question.id}`);
  const [low, high, unit] = ["min", "max", "unit"].map((key) => view.get(`${key}.${question.id}`));
  if (values.length && (code < 0 || !splitAnswer(question, answers.texts[code]).some((text) => values.includes(text)))) return false;
  if (!low && !high) return true;
  const magnitude = answers.magnitudes[code];
  const [baseUnit, factor] = unitScales[unit] ?? [unit, 1];
  if (magnitude == null || (unit && answers.base_units[code] !== baseUnit)) return false;
  const parseBound = (bound) => (question.type === "date" ? Date.parse(bound) / MILLISECONDS_PER_DAY : bound * factor);
  return !(low && magnitude < parseBound(low) - 1e-9) && !(high && magnitude > parseBound(high) + 1e-9);
}

function getSortKey(index, questions, sortKey, row) {
  const subject = index.subjects[row];
  if (sortKey === "score") return subject.score == null ? null : [subject.score];
  if (sortKey.startsWith("meta.")) {
    const text = subject.attributes[sortKey.slice(5)]?.[0];
    return text == null ? null : /^-?\d+(\.\d+)?$/.test(text) ? [0, Number(text)] : [1, text.toLowerCase()];
  }
  const column = questions.findIndex((question) => `answer.${question.id}` === sortKey);
  if (column < 0) return [row];
  const [answers, code] = [index.answers[column], index.answer_codes[row][column]];
  if (code < 0) return null;
  return answers.magnitudes[code] == null ? [1, answers.texts[code].toLowerCase()] : [0, answers.base_units[code], answers.magnitudes[code]];
}

function sortRows(rows, index, questions, sort) {
  const direction = sort.startsWith("-") ? -1 : 1;
  const keys = new Map(rows.map(({ row }) => [row, getSortKey(index, questions, sort.replace(/^-/, ""), row)]));
  return rows.sort((first, second) => {
    const [left, right] = [keys.get(first.row), keys.get(second.row)];
    if (!left || !right) return !left - !right;
    const position = left.findIndex((part, offset) => part !== right[offset]);
    return position < 0 ? 0 : (left[position] < right[position] ? -1 : 1) * direction;
  });
}

/** Return `{row, matches}` for each subject in the view, in order; `matches` has a boolean for each question. */
export function evaluateView(view, index, setup, getQuotes) {
  const { questions } = setup;
  const allows = (key, values) => !view.has(key) || values.some((value) => view.has(key, value));
  const profileMatches = index.profiles.map((profile) => Object.keys(setup.facets).every((facet) => allows(facet, [profile[facet]].flat())));
  const questionMatches = questions.map((question) => allows("question", [question.id]));
  const filteredColumns = [...questions.keys()].filter((column) => ["is", "min", "max"].some((key) => view.has(`${key}.${questions[column].id}`)));
  const attributeKeys = getPrefixedKeys(view, "meta.");
  const scope = view.get("in");
  const searches = (field) => (scope ? scope === field : field !== "questions");
  const terms = compileSearchTerms(view.get("q") ?? "").map((pattern) => ({
    pattern,
    questions: questions.map(({ id, question }) =>
      scope ? searches("questions") && pattern.test(`${id}\n${question}`) : id.match(pattern)?.[0] === id),
    answers: index.answers.map(({ texts }) => (searches("answers") ? texts.map((text) => pattern.test(text)) : [])),
  }));

  const rows = [];
  index.subjects.forEach((subject, row) => {
    const codes = index.answer_codes[row];
    if (!allows("subject", [subject.name])) return;
    if (!attributeKeys.every((key) => allows(key, subject.attributes[key.slice(5)] ?? []))) return;
    if (!filteredColumns.every((column) => matchesAnswerFilter(view, questions[column], index.answers[column], codes[column], setup.unit_scales))) return;
    const remainingTerms = terms.filter((term) => !(searches("subjects") && term.pattern.test(subject.name)));
    const matches = index.profile_codes[row].map((profileCode, column) =>
      profileMatches[profileCode] && questionMatches[column] && remainingTerms.every((term) =>
        term.questions[column] || term.answers[column][codes[column]] ||
        (searches("quotes") && getQuotes(row, column).some((quote) => term.pattern.test(quote)))));
    if (matches.includes(true)) rows.push({ row, matches });
  });
  return view.has("sort") ? sortRows(rows, index, questions, view.get("sort")) : rows;
}
