// The pane beside a finding: the subject's documents, the finding's quotes in them, and a search of their text.

import { createDocumentLink } from "./badges.js";
import { createPageView, createTextView } from "./document_views.js";
import { createAlert, createElement, setChildren } from "./dom.js";
import { formatNumber, getRelativeName } from "./format.js";

export class SourceViewer {
  #app; #callbacks; #subject; #current;
  #quotes = [];
  #hits = null; // the search results, which replace the quotes as the targets to step through
  #hitCount = 0;
  #searchedText = "";
  #position = 0;
  #prefersText = false;
  #requestCount = 0;
  #documentSelect = createElement("select", { ariaLabel: "Document", onchange: () => this.#showCurrentPassage() });
  #counter = createElement("span.counter", { role: "status" });
  #modeButton = createElement("button", { hidden: true, title: "Switch between pages and text (T)", onclick: () => this.toggleText() });
  #zoomButton = createElement("button", { hidden: true, title: "Zoom the page (Z)", onclick: () => this.toggleZoom() }, "Zoom");
  #downloadLink = createElement("span.download");
  #notices = createElement("div.notices");
  #body = createElement("div.document-body");
  #searchInput = createElement("input", {
    type: "search", placeholder: "Search the documents  /", ariaLabel: "Search the documents",
    onkeydown: ({ key, shiftKey }) => {
      if (key === "Enter") this.#search(shiftKey ? -1 : 1).catch(this.#app.showError);
    },
    oninput: ({ target }) => {
      if (!target.value) this.#search(0);
    },
  });

  /** `callbacks` has `onSelectPassage(passage)` and `onShowQuote(quoteIndex)`. */
  constructor(app, callbacks) {
    this.#app = app;
    this.#callbacks = callbacks;
    const createStepButton = (offset, ariaLabel, key) => createElement("button", { ariaLabel, title: `${ariaLabel} (${key})`, onclick: () => this.step(offset) }, offset < 0 ? "‹" : "›");
    this.element = createElement("section.source-pane", { ariaLabel: "Source document" },
      createElement("div.source-toolbar", this.#documentSelect, this.#searchInput,
        createElement("div.stepper", createStepButton(-1, "Previous passage", "["), this.#counter, createStepButton(1, "Next passage", "]")),
        this.#zoomButton, this.#modeButton, this.#downloadLink),
      this.#notices, this.#body);
  }

  showFinding(subject, finding) {
    this.#subject = subject;
    this.#quotes = (finding.quotes ?? []).map((quote) => ({ ...quote, document: subject.documents[quote.document].name }));
    this.#hits = null;
    this.#searchedText = "";
    if (!this.#searchInput.matches(":focus")) this.#searchInput.value = "";
    setChildren(this.#documentSelect, subject.documents.map(({ name }) =>
      createElement("option", { value: name }, getRelativeName(subject.name, name))));
    return this.#showTarget(0);
  }

  /** Warm the server's caches and the browser's for the page on which `finding` opens. */
  async prefetch(subject, finding) {
    const quote = finding.quotes?.[0];
    const name = subject.documents[quote?.document ?? 0]?.name;
    if (!name || this.#prefersText) return;
    const { source } = this.#app;
    const document = await source.getDocument(subject.name, name);
    if (!document.page_sizes.length || quote?.attachment) return;
    new Image().src = source.getPageImageUrl(subject.name, name, quote?.page ?? 1, document.sha256);
    await source.getPageRegions(subject.name, name, quote?.page ?? 1);
  }

  showQuote(quoteIndex) {
    this.#hits = null;
    this.#searchedText = "";
    return this.#showTarget(quoteIndex);
  }

  step(offset) {
    const count = this.#getTargets().length;
    if (count) this.#showTarget((this.#position + offset + count) % count);
  }

  toggleText() {
    this.#prefersText = !this.#prefersText;
    this.#showCurrentPassage();
  }

  toggleZoom() {
    this.element.classList.toggle("zoomed");
    this.#showCurrentPassage();
  }

  /** The previous finding's document must never stand beside the next finding. */
  clear() {
    this.#current = null;
    for (const container of [this.#body, this.#notices, this.#downloadLink]) setChildren(container);
  }

  focusSearch() {
    this.#searchInput.focus();
    this.#searchInput.select();
  }

  /** Return the marked quote or match, unless another document has been chosen since. */
  getCurrentPassage() {
    const target = this.#getTargets()[this.#position];
    return target?.document === this.#documentSelect.value ? target : null;
  }

  #showCurrentPassage() {
    if (this.#subject) this.#showDocument(this.#documentSelect.value, this.getCurrentPassage());
  }

  #getTargets = () => this.#hits ?? this.#quotes;

  async #search(offset) {
    const text = this.#searchInput.value.trim();
    if (text && text === this.#searchedText) return this.step(offset);
    const subject = this.#subject;
    const result = text ? await this.#app.source.searchDocuments(subject.name, text) : null;
    if (subject !== this.#subject) return;
    [this.#searchedText, this.#hits, this.#hitCount] = [text, result?.passages ?? null, result?.total];
    await this.#showTarget(0);
  }

  #showTarget(position) {
    this.#position = position;
    const targets = this.#getTargets();
    const total = this.#hits && this.#hitCount > targets.length ? `${targets.length} (${formatNumber(this.#hitCount)} in all)` : targets.length;
    setChildren(this.#counter, targets.length ? `${this.#hits ? "Match" : "Quote"} ${position + 1} of ${total}` : this.#hits ? "No match" : "No quote");
    this.#callbacks.onShowQuote(this.#hits ? -1 : position);
    return this.#showDocument(targets[position]?.document ?? this.#documentSelect.value, targets[position] ?? null);
  }

  async #showDocument(name, target) {
    const requestNumber = ++this.#requestCount;
    const { source } = this.#app;
    const subject = this.#subject;
    const summary = subject.documents.find((document) => document.name === name);
    const key = JSON.stringify([subject.name, name, summary?.sha256, this.#prefersText, Boolean(target?.attachment)]);
    this.#documentSelect.value = this.#documentSelect.title = name;
    try {
      if (key !== this.#current?.key) {
        this.clear();
        if (!summary) return setChildren(this.#body, createElement("p.empty", "This subject has no documents."));
        const document = await source.getDocument(subject.name, name);
        if (requestNumber !== this.#requestCount) return;
        // The quotes' offsets would mark other words in another version of the file.
        if (document.sha256 !== summary.sha256) throw new Error(`${name} has been read again since this finding was shown. Reload the page.`);
        this.#current = { key, view: this.#createView(document, summary, target) };
      }
      await this.#current.view.reveal(target, this.#getTargets().filter((span) => span.document === name));
    } catch (error) {
      if (requestNumber !== this.#requestCount) return;
      this.#current = null;
      setChildren(this.#body, createAlert("error", error.message));
    }
  }

  #createView(document, summary, target) {
    const { source } = this.#app;
    const subjectName = this.#subject.name;
    const hasPages = document.page_sizes.length > 0 && !target?.attachment;
    const showsPages = hasPages && !this.#prefersText;
    const onSelectPassage = (passage) => this.#callbacks.onSelectPassage({ ...passage, document: document.name });
    const view = (showsPages ? createPageView : createTextView)(source, subjectName, document, onSelectPassage);
    this.#modeButton.hidden = !hasPages;
    this.#zoomButton.hidden = !showsPages;
    setChildren(this.#modeButton, showsPages ? "Text" : "Pages");
    setChildren(this.#downloadLink, document.is_downloadable && createDocumentLink(source, subjectName, summary, "Download"));
    setChildren(this.#notices, [document.notice, ...summary.gaps].map((text) => text && createAlert("warning", text)));
    setChildren(this.#body, view.element);
    return view;
  }
}
