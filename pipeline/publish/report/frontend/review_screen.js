// The queue, one finding and its source side by side. In report.html it has no source pane and takes no decisions.

import { createElement, createAlert, isTextInput, setChildren, showDialog, sleep } from "./dom.js";
import {
  createDecisionButtons, createDecisionForm, getQuickAnswers, getReviewerName, getUnavailableReason, isAwaitingOtherReviewer,
  requestReviewerName, toPassageReference,
} from "./decision_forms.js";
import { createFilterBar } from "./filter_bar.js";
import { createFindingCard } from "./finding_card.js";
import { ReviewQueue } from "./review_queue.js";
import { buildHref, getRoute, updateView } from "./routing.js";
import { SourceViewer } from "./source_viewer.js";
import { startTypingInterval } from "./typing_guard.js";

// A finding that replaces another unrequested takes no decision for this long, so that a double press decides only one.
const MIN_DISPLAY_MS = 300;
const SAVED_LABELS = { accept: "Accepted", reject: "Rejected", correct: "Corrected", waive: "Waived", note: "Note added", undo: "Undone" };
const UNSETTLED_NOTES = { awaiting_sign_off: ". It awaits another sign-off.", disputed: ". Reviewers disagree on it." };
const DECISION_KEYS = { a: "accept", r: "reject", c: "correct", w: "waive", n: "note", u: "undo" };
const SHORTCUTS = [
  ["J  →", "Next finding"], ["K  ←", "Previous finding"], ["A", "Accept: read correctly"], ["R", "Reject: misread"], ["C", "Correct"],
  ["E", "Correct, with the marked passage as evidence"], ["W", "Waive the risk"], ["N", "Add a note"], ["U", "Undo your last decision"],
  ["]  [", "Next and previous quote or match"], ["/", "Search the documents"], ["T", "Switch between pages and text"],
  ["Z", "Zoom the page"], ["1 – 9", "Give a choice as the answer, from the marked passage"], ["Esc", "Leave a form or the search"],
];

const getFinding = (subject, item) => subject.findings.find((finding) => finding.question_id === item.question_id);

const showShortcuts = () => showDialog("Keyboard shortcuts",
  createElement("dl.facts", SHORTCUTS.map(([keys, text]) => [createElement("dt", createElement("kbd", keys)), createElement("dd", text)])), "Close");

export class ReviewScreen {
  #app; #queue; #queueKey; #viewer; #filterBar; #form; #prefetched;
  #selectedItem = null;
  #shown = null; // {item, question, finding} once the selected item is on screen; decisions apply only to this
  #isSaving = false;
  #decidableAt = 0;
  #undoStack = [];
  #queuePane = createElement("nav.queue-pane", { ariaLabel: "Review queue" });
  #findingBody = createElement("div.finding-scroll", { tabIndex: -1 });
  #saveStatus = createElement("div.save-status", { ariaLive: "polite" });
  #inputNotice = createElement("div.input-notice");
  #decisionPanel = createElement("div.decision-panel");

  constructor(app) {
    this.#app = app;
    const { isReadOnly } = app.source;
    this.#viewer = isReadOnly ? null : new SourceViewer(app, {
      onSelectPassage: (passage) => this.#attachPassage(passage),
      onShowQuote: (quoteIndex) => this.#markQuote(quoteIndex),
    });
    const createStepButton = (offset, label, key) => createElement("button", { title: `${label} finding (${key})`, onclick: () => this.#step(offset) }, label);
    this.#filterBar = createFilterBar(app,
      createElement("button.queue-toggle", { onclick: () => this.element.classList.toggle("queue-open") }, "Queue"),
      createStepButton(-1, "Previous", "K"), createStepButton(1, "Next", "J"),
      !isReadOnly && createElement("button.shortcuts", { onclick: showShortcuts, title: "Keyboard shortcuts (?)" }, "Keys"));
    this.element = createElement(isReadOnly ? "div.review-screen.read-only" : "div.review-screen", this.#filterBar.element,
      createElement("div.panes", this.#queuePane,
        createElement("section.finding-pane", { ariaLabel: "Finding" }, this.#findingBody, createElement("div.decision-area", this.#saveStatus, this.#inputNotice, this.#decisionPanel)),
        this.#viewer?.element));
  }

  async showView(view) {
    this.#filterBar.showView(view);
    const queueKey = updateView(view, { at_subject: null, at_question: null }).toString();
    if (queueKey !== this.#queueKey) {
      this.#shown = this.#selectedItem = null;
      this.#queueKey = null;
      const queue = (this.#queue = new ReviewQueue(this.#app, view, (item) => this.#select(item)));
      await queue.load();
      if (queue !== this.#queue || !this.element.isConnected) return;
      this.#queueKey = queueKey;
      setChildren(this.#queuePane, queue.element);
    }
    const [subjectName, questionId] = [view.get("at_subject"), view.get("at_question")];
    let item = subjectName ? this.#queue.find(subjectName, questionId) : this.#queue.items[0];
    if (subjectName && !item) {
      const finding = getFinding(await this.#app.source.getSubject(subjectName), { question_id: questionId });
      item = finding ? this.#queue.prepend({ subject: subjectName, ...finding }) : this.#queue.items[0];
    }
    this.element.classList.toggle("is-empty", !item);
    if (item) return this.#select(item);
    setChildren(this.#decisionPanel);
    setChildren(this.#findingBody, createElement("p.empty", "No finding matches."));
  }

  /** Show other reviewers' decisions. A finding that has itself changed is never swapped in unannounced. */
  async refresh() {
    const shown = this.#shown;
    this.#prefetched = null;
    if (!shown || this.#isSaving) return;
    const subject = await this.#app.source.getSubject(shown.item.subject);
    if (shown !== this.#shown || this.#isSaving) return;
    const finding = getFinding(subject, shown.item);
    if (finding?.review_state.fingerprint === shown.finding.review_state.fingerprint) return this.#renderFinding(shown.item, subject);
    setChildren(this.#saveStatus, createAlert("warning", "This finding has changed since it was shown. ",
      createElement("button", { onclick: () => { setChildren(this.#saveStatus); this.#select(shown.item); } }, "Show it as it is now")));
  }

  handleKey(event, { isText }) {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (key === "Escape") {
      event.preventDefault(); // it would clear the search box
      return isTextInput(event.target) && !this.#form?.element.contains(event.target) ? this.#findingBody.focus() : this.#closeForm();
    }
    if (isTextInput(event.target)) return;
    if (isText && this.#viewer) {
      if (!this.#inputNotice.hasChildNodes()) this.#showInputNotice("Typing was ignored: no text field has the focus.");
      return;
    }
    const step = (offset) => () => this.#form || this.#step(offset);
    const handlers = { j: step(1), ArrowRight: step(1), k: step(-1), ArrowLeft: step(-1) };
    if (this.#viewer) {
      Object.assign(handlers, {
        "]": () => this.#viewer.step(1), "[": () => this.#viewer.step(-1), "/": () => this.#viewer.focusSearch(), "?": showShortcuts,
        t: () => this.#viewer.toggleText(), z: () => this.#viewer.toggleZoom(), e: () => this.#attachPassage(this.#viewer.getCurrentPassage()),
      });
      // A key that is held down must not decide findings that nobody has read.
      if (key in DECISION_KEYS) handlers[key] = () => event.repeat || this.#form || this.#startDecision(DECISION_KEYS[key]);
      const quickAnswer = this.#shown && /^\d$/.test(key) && getQuickAnswers(this.#shown.question, this.#shown.finding)[key - 1];
      if (quickAnswer) handlers[key] = () => event.repeat || this.#form || this.#submitQuickAnswer(quickAnswer);
    }
    if (!handlers[key]) return void (/^\p{L}$/u.test(key) && startTypingInterval());
    event.preventDefault();
    handlers[key]();
  }

  async #step(offset) {
    if (!this.#selectedItem) return;
    try {
      const queue = this.#queue;
      const item = await queue.getNeighbour(this.#selectedItem, offset);
      if (item && queue === this.#queue) await this.#select(item);
    } catch (error) {
      this.#app.showError(error);
    }
  }

  /** `isAutomatic` means that a decision, not the reviewer, selected `item`. */
  async #select(item, { isAutomatic = false } = {}) {
    if (!this.element.isConnected) return;
    if (!isAutomatic) setChildren(this.#inputNotice);
    if (this.#form) setChildren(this.#decisionPanel);
    this.#selectedItem = item;
    this.#shown = this.#form = null;
    this.#queue.select(item);
    this.element.classList.remove("queue-open", "is-correcting");
    this.element.ariaBusy = "true";
    history.replaceState(null, "", buildHref("review", { at_subject: item.subject, at_question: item.question_id }, getRoute().view));
    try {
      const subject = this.#prefetched?.name === item.subject ? this.#prefetched : await this.#app.source.getSubject(item.subject);
      if (item !== this.#selectedItem || !this.element.isConnected) return;
      this.#prefetched = null;
      this.#renderFinding(item, subject);
      this.#decidableAt = isAutomatic ? performance.now() + MIN_DISPLAY_MS : 0;
      this.#findingBody.scrollTop = this.#findingBody.closest(".panes").scrollTop = 0;
      if (!document.activeElement.closest(".filter-bar, input")) this.#findingBody.focus({ preventScroll: true });
      await this.#viewer?.showFinding(subject, getFinding(subject, item));
      if (item !== this.#selectedItem) return;
      // A prefetch that fails is repeated, and reported, when its finding is selected.
      if (this.#viewer) this.#prefetchNext(item).catch(() => {});
      while (performance.now() < this.#decidableAt) await sleep(this.#decidableAt - performance.now());
      if (item === this.#selectedItem) this.element.ariaBusy = "false";
    } catch (error) {
      if (item !== this.#selectedItem) return;
      this.#viewer?.clear();
      setChildren(this.#decisionPanel);
      setChildren(this.#findingBody, createAlert("error", error.message, " ", createElement("button", { onclick: () => this.#select(item) }, "Try again")));
    }
  }

  async #prefetchNext(item) {
    const next = await this.#queue.getNeighbour(item, 1);
    if (!next) return;
    const subject = await this.#app.source.getSubject(next.subject);
    if (next.subject !== item.subject) this.#prefetched = subject;
    await this.#viewer.prefetch(subject, getFinding(subject, next));
  }

  #renderFinding(item, subject) {
    const finding = getFinding(subject, item);
    if (!finding) throw new Error(`The question ${item.question_id} is no longer in the job.`);
    const currentQuote = [...this.#findingBody.querySelectorAll("blockquote")].findIndex((quote) => quote.matches(".current"));
    this.#shown = { item, finding, question: this.#app.setup.questions.find(({ id }) => id === item.question_id) ?? {} };
    this.#queue.updateSubject(subject);
    setChildren(this.#findingBody, createFindingCard(this.#app, subject, finding, {
      showSubject: true, showContext: !this.#viewer, onSelectQuote: this.#viewer && ((quoteIndex) => this.#viewer.showQuote(quoteIndex)),
    }));
    this.#findingBody.querySelectorAll("blockquote")[currentQuote]?.classList.add("current");
    if (this.#viewer && !this.#form) this.#closeForm();
  }

  #markQuote(quoteIndex) {
    this.#findingBody.querySelectorAll("blockquote").forEach((quote, position) => quote.classList.toggle("current", position === quoteIndex));
    if (quoteIndex > 0) this.#findingBody.querySelector("blockquote.current")?.scrollIntoView({ block: "nearest" });
  }

  #closeForm() {
    if (this.#form) this.#findingBody.focus({ preventScroll: true });
    this.#form = null;
    this.element.classList.remove("is-correcting");
    if (!this.#shown || !this.#viewer) return;
    setChildren(this.#decisionPanel, createDecisionButtons(this.#shown.question, this.#shown.finding, {
      onAction: (action) => this.#startDecision(action),
      onQuickAnswer: (answer) => this.#submitQuickAnswer(answer),
    }));
  }

  #submitQuickAnswer(answer) {
    const passage = this.#viewer.getCurrentPassage();
    if (this.#checkReadiness()) this.#submitDecision("correct", { corrected_answer: answer, passages: passage ? [toPassageReference(passage)] : [] }, this.#shown);
  }

  #attachPassage(passage) {
    if (this.#form && this.#form.action !== "correct") return;
    if (!this.#form) this.#startDecision("correct");
    if (passage) this.#form?.togglePassage(passage);
    this.#form?.element.querySelector("input")?.focus();
  }

  #showInputNotice(message) {
    setChildren(this.#inputNotice, createAlert("warning", message));
  }

  /** Return whether the finding on screen can take a decision, and show the reason if it cannot. */
  #checkReadiness({ minTime = this.#decidableAt } = {}) {
    setChildren(this.#inputNotice);
    if (this.#isSaving) this.#showInputNotice("Your last input was ignored: the decision before it was still being saved.");
    else if (!this.#shown || performance.now() < minTime) this.#showInputNotice("Your last input was ignored: this finding had not been shown yet.");
    return !this.#inputNotice.hasChildNodes();
  }

  #startDecision(action) {
    const isImmediate = action === "accept" || action === "reject";
    if (!this.#checkReadiness(isImmediate ? {} : { minTime: 0 })) return void (isImmediate || action === "undo" || startTypingInterval());
    const shown = this.#shown;
    const { item, question, finding } = shown;
    if (action === "undo") return this.#submitDecision(action, {}, { item: this.#undoStack.includes(item) ? item : this.#undoStack.at(-1) ?? item });
    const unavailableReason = getUnavailableReason(action, finding);
    if (unavailableReason) {
      if (!isImmediate) startTypingInterval();
      return this.#showInputNotice(unavailableReason);
    }
    if (isImmediate) return this.#submitDecision(action, {}, shown);
    this.#form = createDecisionForm(action, question, finding, {
      onSubmit: (values) => this.#submitDecision(action, values, shown),
      onCancel: () => this.#closeForm(),
    });
    this.element.classList.toggle("is-correcting", action === "correct");
    setChildren(this.#saveStatus);
    setChildren(this.#decisionPanel, this.#form.element);
    const input = this.#form.element.querySelector("input");
    input.focus();
    input.select();
  }

  async #submitDecision(action, values, { item, finding }) {
    if (this.#isSaving) return;
    this.#isSaving = true;
    const description = `${item.label ?? item.subject} · ${item.question_id}`;
    try {
      const reviewer = getReviewerName() ?? (await requestReviewerName());
      if (!reviewer) return;
      setChildren(this.#saveStatus, createElement("p.muted", "Saving…"));
      // Withdrawing one's own decision is valid whatever others have done since, so `undo` takes the current state.
      const { fingerprint } = (finding ?? getFinding(await this.#app.source.getSubject(item.subject), item)).review_state;
      const subject = await this.#app.source.submitDecision({ subject: item.subject, question_id: item.question_id, fingerprint, reviewer, action, ...values });
      setChildren(this.#saveStatus, createElement("p.saved", createElement("b", `✓ Saved. ${SAVED_LABELS[action]}: `), description,
        UNSETTLED_NOTES[getFinding(subject, item).profile.review]));
      await this.#showSavedDecision(action, item, subject);
    } catch (error) {
      if (action === "undo" && [404, 422].includes(error.status)) this.#undoStack = this.#undoStack.filter((other) => other !== item);
      if (error.status === 409 && item === this.#selectedItem) this.#select(item, { isAutomatic: true });
      const summary = `${error.isRefusal ? "Not saved" : "Not confirmed as saved"}: ${description}. `;
      const isOnScreen = item === this.#selectedItem && this.element.isConnected;
      setChildren(this.#saveStatus, isOnScreen && createAlert("error", createElement("b", summary), error.message));
      // The application's banner outlasts the next decision, and is visible on every screen.
      if (!isOnScreen) this.#app.showError(new Error(summary + error.message));
    } finally {
      this.#isSaving = false;
    }
  }

  async #showSavedDecision(action, item, subject) {
    if (action !== "undo") this.#undoStack.push(item);
    else if (this.#undoStack.includes(item)) this.#undoStack.splice(this.#undoStack.lastIndexOf(item), 1);
    if (action !== "note") item.isDecided = action !== "undo";
    this.#prefetched = null;
    this.#queue.updateSubject(subject);
    if (action === "undo") return void this.#select(this.#queue.find(item.subject, item.question_id) ?? this.#queue.prepend(item), { isAutomatic: true });
    if (item !== this.#selectedItem) return;
    this.#closeForm();
    this.#renderFinding(item, subject);
    if (action === "note") return;
    // The decision is saved: a failure to load the next finding is reported by `#select`, not as a failure to save.
    const next = await this.#findNextOpenItem(item).catch(() => this.#queue.items[this.#queue.items.indexOf(item) + 1]);
    if (item !== this.#selectedItem) return;
    if (next) this.#select(next, { isAutomatic: true });
    else this.#saveStatus.append(createElement("p.muted", "Nothing further in this queue is open."));
  }

  /** Skip the findings that were signed off after they were listed, and those that only another reviewer can sign off. */
  async #findNextOpenItem(item) {
    for (let next = item; (next = await this.#queue.getNeighbour(next, 1)); ) {
      if (next.wasSignedOff) return next;
      const subject = (this.#prefetched = await this.#app.source.getSubject(next.subject));
      this.#queue.updateSubject(subject);
      if (!next.profile.is_signed_off && !isAwaitingOtherReviewer(getFinding(subject, next))) return next;
    }
  }
}
