// The decision buttons, and the forms of the decisions that need more than one key.

import { createElement, createKeyHint, setChildren, showDialog } from "./dom.js";

const REVIEWER_STORAGE_KEY = "citebatch.reviewer";
const GAP_PROMPTS = {
  contested: "Do the documents conflict, with neither in force?",
  disputed: "Reviewers disagree. Give the right answer with C.",
  rejected: "This was rejected. Give the right answer with C, or accept to agree with the rejection.",
  not_applicable: "This question does not apply. Review the answer on which it depends.",
  pending: "This has no answer yet.",
};

// Read once, so that a name entered in another tab does not sign this tab's decisions.
let reviewerName;

export const getReviewerName = () => (reviewerName === undefined ? (reviewerName = localStorage.getItem(REVIEWER_STORAGE_KEY)) : reviewerName);

/** Ask for the name that signs decisions; resolve to null if the dialog is cancelled. */
export async function requestReviewerName() {
  const values = await showDialog("Who is reviewing?", [
    createElement("p.muted", "Your name is recorded with each decision."),
    createElement("input", { name: "name", ariaLabel: "Your name", required: true, pattern: ".*\\S.*", maxLength: 100, value: getReviewerName() ?? "" }),
  ], "Continue");
  if (!values) return null;
  reviewerName = values.name.trim();
  localStorage.setItem(REVIEWER_STORAGE_KEY, reviewerName);
  dispatchEvent(new Event("reviewerchange"));
  return getReviewerName();
}

export const toPassageReference = ({ document, start, end }) => ({ document, start, end });

/** Return why a finding cannot take `action`, or null if it can. */
export function getUnavailableReason(action, { profile: { outcome, status } }) {
  if (action === "note" || action === "undo") return null;
  if (status === "not_applicable" || status === "pending") return GAP_PROMPTS[status];
  if (status === "disputed" && (action === "accept" || action === "waive")) return GAP_PROMPTS.disputed;
  return action === "waive" && !["fail", "undecided"].includes(outcome) ? "Only a failed or undecided finding can be waived." : null;
}

/** Whether the finding awaits a sign-off that this reviewer has already given. */
export const isAwaitingOtherReviewer = ({ profile, review_state: { history } }) => profile.review === "awaiting_sign_off" &&
  history.some(({ reviewer, decision, state }) => reviewer === getReviewerName() && decision !== "note" && state === "current");

const getChoices = (question) => (question.type === "yes_no" ? ["yes", "no"] : (question.choices ?? []));

/** The answers that the keys 1 to 9 give to a finding that has quotes and no answer. */
export const getQuickAnswers = (question, finding) => (finding.answer == null && finding.quotes ? getChoices(question).slice(0, 9) : []);

export function createDecisionButtons(question, finding, { onAction, onQuickAnswer }) {
  const quickAnswers = getQuickAnswers(question, finding).map((answer, position) =>
    createElement("button", { onclick: () => onQuickAnswer(answer) }, answer, createKeyHint(`${position + 1}`)));
  const createButton = (action, key, label, title) =>
    createElement(action === "accept" ? "button.primary" : "button", { title, disabled: Boolean(getUnavailableReason(action, finding)), ariaKeyShortcuts: key, onclick: () => onAction(action) }, label, createKeyHint(key.toUpperCase()));
  const hasAnswer = finding.answer != null;
  const { outcome, status } = finding.profile;
  const gapPrompt = GAP_PROMPTS[status] ?? "Is it right that the documents do not settle this?";
  return [
    quickAnswers.length > 0 && createElement("div.quick-answers", createElement("b", "The marked passage says:"), quickAnswers),
    createElement("p.prompt", createElement("b", hasAnswer ? "Were the documents read correctly?" : gapPrompt),
      !getUnavailableReason("accept", finding) && (outcome === "fail" ? "Accepting confirms the failure. To accept the risk, waive it." : "Accepting judges the reading, not the risk.")),
    createElement("div.decision-buttons",
      createButton("accept", "a", "Read correctly", "Accept: this is what the documents say"),
      createButton("reject", "r", "Misread", "Reject: this is wrong, and you give no other answer"),
      createButton("correct", "c", "Change…", "Correct: give the right answer"),
      createButton("waive", "w", "Waive risk…", "Accept the risk of a failed or undecided finding"),
      createButton("note", "n", "Note…", "Add a note without deciding"),
      createButton("undo", "u", "Undo", "Withdraw your last decision")),
  ];
}

function createTableEditor(question, finding) {
  const body = createElement("tbody");
  const addRow = (cells) => {
    const row = createElement("tr", question.columns.map(({ name }) => createElement("td", createElement("input", { ariaLabel: name, value: cells[name] ?? "" }))),
      createElement("td", createElement("button", { type: "button", ariaLabel: "Remove row", onclick: () => row.remove() }, "✕")));
    body.append(row);
    return row;
  };
  for (const { cells } of finding.rows ?? [{ cells: {} }]) addRow(cells);
  const element = createElement("div.table-editor",
    createElement("table.data", createElement("thead", createElement("tr", question.columns.map(({ name }) => createElement("th", name)))), body),
    createElement("button", { type: "button", onclick: () => addRow({}).querySelector("input").focus() }, "Add a row"));
  const getRows = () => [...body.rows]
    .map((row) => Object.fromEntries([...row.querySelectorAll("input")].map((input, column) => [question.columns[column].name, input.value])))
    .filter((cells) => Object.values(cells).some((text) => text.trim()));
  return { element, getValues: () => (getRows().length ? { corrected_rows: getRows() } : { corrected_answer: "not stated" }) };
}

function createAnswerEditor(question, finding) {
  const suggestions = [...getChoices(question), "not stated"];
  const placeholder = { date: "2030-12-31", number: "30 days", list: "first|second" }[question.type];
  const input = createElement("input", { required: true, autocomplete: "off", value: finding.answer ?? "", placeholder: placeholder ?? "" });
  const element = [
    createElement("label", "Right answer", input),
    createElement("div.badges", suggestions.map((text) =>
      createElement("button.badge", { type: "button", tabIndex: -1, onclick: () => { input.value = text; input.focus(); } }, text))),
  ];
  return { element, getValues: () => ({ corrected_answer: input.value }) };
}

/** Return the form of `action` and `togglePassage`, which attaches or detaches the evidence of a correction. */
export function createDecisionForm(action, question, finding, { onSubmit, onCancel }) {
  const editor = action === "correct" && (question.type === "table" ? createTableEditor : createAnswerEditor)(question, finding);
  const passages = new Map();
  const passageList = createElement("div.attached-passages");
  const renderPassages = () => setChildren(passageList, passages.size
    ? [...passages.values()].map((passage) => createElement("button.chip", { type: "button", title: "Detach", onclick: () => togglePassage(passage) }, createElement("span", passage.text)))
    : createElement("p.muted", "Select a passage in the document to attach it as evidence."));
  function togglePassage(passage) {
    const key = JSON.stringify([passage.document, passage.start]);
    if (!passages.delete(key)) passages.set(key, passage);
    renderPassages();
  }
  renderPassages();
  const onsubmit = (event) => {
    event.preventDefault();
    const { note, expires_on: expiresOn } = Object.fromEntries(new FormData(event.target));
    onSubmit({ note, expires_on: expiresOn || null, passages: [...passages.values()].map(toPassageReference), ...(editor && editor.getValues()) });
  };
  const element = createElement("form.decision-form", { onsubmit },
    editor && [editor.element, passageList],
    createElement("label", { correct: "Note (optional)", waive: "Why is this risk acceptable?", note: "Note" }[action],
      createElement("input", { name: "note", required: action !== "correct", autocomplete: "off" })),
    action === "waive" && createElement("label", "Last day of the waiver (optional)", createElement("input", { name: "expires_on", type: "date" })),
    createElement("div.actions", createElement("button.primary", `Save ${{ correct: "correction", waive: "waiver", note: "note" }[action]}`, createKeyHint("↵")),
      createElement("button", { type: "button", onclick: onCancel }, "Cancel", createKeyHint("Esc"))));
  return { action, element, togglePassage };
}
