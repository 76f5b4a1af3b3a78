// The review queue. Loaded items keep their positions, so that a decision never reorders the list under the reviewer.

import { createMarks, createOutcomeIcon, describeAnswer } from "./badges.js";
import { addWordBreaks, createElement, setChildren } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";

const PAGE_ITEM_COUNT = 100;
const PRELOAD_ITEM_COUNT = 10;

const getItemKey = (item) => JSON.stringify([item.subject, item.question_id]);

export class ReviewQueue {
  items = [];
  #entries = new Map(); // by item key
  #list = createElement("ol.queue-list");
  #summary = createElement("p.queue-summary", { role: "status" });
  #moreButton = createElement("button.more", { hidden: true, onclick: () => this.#loadMore().catch(this.#app.showError) }, "Load more");
  #app; #view; #onSelect; #total; #pendingLoad;
  #limit = 0;

  constructor(app, view, onSelect) {
    this.#app = app;
    this.#view = view;
    this.#onSelect = onSelect;
    this.element = createElement("div.queue-body", this.#summary, createElement("div.queue-scroll", this.#list, this.#moreButton));
  }

  async load() {
    this.#limit += PAGE_ITEM_COUNT;
    const { items, total, has_more: hasMore } = await this.#app.source.getQueue(this.#view, this.#limit);
    this.#total ??= total;
    this.#moreButton.hidden = !hasMore;
    for (const item of items) if (!this.#entries.has(getItemKey(item))) this.#insert(item, this.items.length);
    this.#renderSummary();
  }

  find(subject, questionId) {
    return this.#entries.get(getItemKey({ subject, question_id: questionId }))?.item;
  }

  /** Add a finding that the URL selects and the view does not list. */
  prepend(item) {
    this.#insert(item, 0);
    return item;
  }

  /** Return the item `offset` positions from `item`, loading more of the queue near its end. */
  async getNeighbour(item, offset) {
    const position = this.items.indexOf(item) + offset;
    if (!this.#moreButton.hidden && position >= this.items.length - PRELOAD_ITEM_COUNT) await this.#loadMore();
    return this.items[position];
  }

  select(item) {
    this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const { button } = this.#entries.get(getItemKey(item));
    button.ariaCurrent = "true";
    button.scrollIntoView({ block: "nearest" });
  }

  /** Show the current state of each of the subject's listed findings. */
  updateSubject(subject) {
    for (const { question_id: questionId, answer, profile } of subject.findings) {
      const item = this.find(subject.name, questionId);
      if (item) this.#renderItem(Object.assign(item, { answer, profile }));
    }
    this.#renderSummary();
  }

  #loadMore() {
    return (this.#pendingLoad ??= this.load().finally(() => (this.#pendingLoad = null)));
  }

  #insert(item, position) {
    const button = createElement("button.queue-item", { tabIndex: -1, title: item.subject, onclick: () => this.#onSelect(item) });
    item.wasSignedOff = item.profile.is_signed_off;
    this.#entries.set(getItemKey(item), { item, button });
    this.items.splice(position, 0, item);
    this.#list.insertBefore(createElement("li", button), position ? null : this.#list.firstChild);
    this.#renderItem(item);
  }

  #renderItem(item) {
    const { setup } = this.#app;
    const { button } = this.#entries.get(getItemKey(item));
    const question = setup.questions.find(({ id }) => id === item.question_id);
    button.classList.toggle("done", item.profile.is_signed_off);
    setChildren(button, createOutcomeIcon(item.profile.outcome),
      createElement("b", addWordBreaks(item.question_id)),
      createElement("span.queue-answer", describeAnswer(setup, question, item.answer, item.profile)),
      createElement("span.marks", createMarks(item.profile), item.profile.outcome === "fail" && item.profile.severity !== "none" &&
        createElement(`span.severity.${item.profile.severity}`, item.profile.severity)),
      createElement(item.label ? "small.abbreviated" : "small", item.label ?? item.subject));
  }

  #renderSummary() {
    const decidedCount = this.items.filter((item) => item.isDecided).length;
    setChildren(this.#summary, createElement("b", formatCount(this.#total, "finding")),
      decidedCount ? ` · you decided ${formatNumber(decidedCount)}` : this.#view.get("order") === "grid" ? " · in grid order" : " · most urgent first");
  }
}
