// Two views of a document: its rendered pages, and its passages as they were read.
// Each has `element` and `reveal(target, spans)`, which scrolls to `target` and marks the character ranges `spans`.

import { createAlert, createElement, setChildren } from "./dom.js";
import { restoreLineBreaks } from "./format.js";

const SCROLL_DEBOUNCE_MS = 120;

const overlaps = (passage, span) => span && passage.start < span.end && span.start < passage.end;

function markPassage(element, passage, target, spans) {
  element.classList.toggle("cited", spans.some((span) => overlaps(passage, span)));
  element.classList.toggle("current", Boolean(overlaps(passage, target)));
}

function scrollWithin(container, element, viewportFraction) {
  const offset = element.getBoundingClientRect().top - container.getBoundingClientRect().top;
  container.scrollTop += offset - container.clientHeight * viewportFraction;
}

/** Create the mark over one line. `corners` are fractions of the page; on a skewed scan they are not axis-aligned. */
function createHighlight(corners) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const [width, height] = [Math.max(...xs) - left, Math.max(...ys) - top];
  const highlight = createElement("i");
  for (const [name, fraction] of Object.entries({ left, top, width, height })) highlight.style[name] = `${100 * fraction}%`;
  highlight.style.clipPath = `polygon(${corners.map(([x, y]) => `${(100 * (x - left)) / width}% ${(100 * (y - top)) / height}%`)})`;
  return highlight;
}

export function createPageView(source, subject, document, onSelectPassage) {
  const regions = [];
  let scrollTimer;
  let selection = { target: null, spans: [] };
  const pages = document.page_sizes.map(([width, height], index) => {
    const element = createElement("div.document-page", { ariaLabel: `Page ${index + 1}`, role: "group" });
    element.style.aspectRatio = `${width} / ${height}`;
    return { element, number: index + 1 };
  });
  const notice = createElement("div.floating-notice");
  const element = createElement("div.document-scroll.pages", { tabIndex: 0, ariaLabel: "Pages" }, notice, pages.map((page) => page.element));

  async function loadRegions(page) {
    for (const passage of await source.getPageRegions(subject, document.name, page.number)) {
      const region = createElement("div.region", { onclick: () => onSelectPassage(passage) }, passage.polygons.map(createHighlight));
      markPassage(region, passage, selection.target, selection.spans);
      regions.push({ region, passage });
      page.element.append(region);
    }
  }

  function loadPage(page) {
    if (page.loaded) return page.loaded;
    const showFailure = (message) => {
      page.loaded = null;
      setChildren(page.element, createAlert("error", `Page ${page.number} could not be shown. ${message}`));
    };
    const src = source.getPageImageUrl(subject, document.name, page.number, document.sha256);
    setChildren(page.element, createElement("img", { src, alt: `Page ${page.number}`, onerror: () => showFailure("Press T for its text.") }),
      createElement("span.page-number", `${page.number} / ${pages.length}`));
    return (page.loaded = loadRegions(page).catch((error) => showFailure(error.message)));
  }

  // The page of the selected passage loads first, and pages that were only scrolled past are never requested.
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) pages.find((page) => page.element === target).isVisible = isIntersecting;
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(async () => {
      await pages[(selection.target?.page ?? 1) - 1]?.loaded;
      for (const page of pages) if (page.isVisible && element.isConnected) loadPage(page);
    }, SCROLL_DEBOUNCE_MS);
  }, { root: element, rootMargin: "100px" });
  for (const page of pages) observer.observe(page.element);

  async function reveal(target, spans) {
    const requested = (selection = { target, spans });
    for (const { region, passage } of regions) markPassage(region, passage, target, spans);
    setChildren(notice);
    const page = pages[(target?.page ?? 1) - 1];
    if (!page) return;
    if (!element.querySelector(".current")) scrollWithin(element, page.element, 0.02);
    await loadPage(page);
    if (requested !== selection || !target) return;
    const box = element.querySelector(".current i");
    if (!box) return setChildren(notice, createAlert("warning", `The passage is on page ${page.number}, but could not be marked there. Press T to see it in the text.`));
    scrollWithin(element, box, 0.3);
    element.scrollLeft = Math.min(...[...element.querySelectorAll(".current i")].map((line) => line.offsetLeft));
  }
  return { element, reveal };
}

/** Return the length of the section title with which the passage starts, with its Markdown marker; else 0. */
function getTitleLength({ text, section }) {
  const markerLength = text.match(/^#* ?/)[0].length;
  return section && text.startsWith(section, markerLength) ? markerLength + section.length : 0;
}

function formatPassage(passage) {
  const titleLength = getTitleLength(passage);
  return [titleLength > 0 && createElement("b", passage.section), restoreLineBreaks(passage.text.slice(titleLength)).trimStart()];
}

function createHeading(passage, previous) {
  const isNewPage = passage.page !== previous?.page || passage.attachment !== previous?.attachment;
  const isNewSection = passage.section !== previous?.section && !getTitleLength(passage);
  const parts = [isNewPage && passage.attachment, isNewPage && passage.page && `Page ${passage.page}`, isNewSection && passage.section].filter(Boolean);
  return parts.length > 0 && createElement("h4", parts.join(" · "));
}

export function createTextView(source, subject, document, onSelectPassage) {
  const sheet = createElement("div.text-sheet");
  const element = createElement("div.document-scroll", { tabIndex: 0, ariaLabel: "Text" }, sheet);
  let rendered = [];
  let selection = { target: null, spans: [] };

  async function loadWindow(start) {
    const requested = selection;
    const { passages, has_earlier: hasEarlier, has_later: hasLater } = await source.getPassages(subject, document.name, start);
    if (requested !== selection) return;
    const createWindowButton = (label, passage) => createElement("button", {
      onclick: async () => {
        await loadWindow(passage.start);
        scrollWithin(element, rendered.find((entry) => entry.passage.start === passage.start).paragraph, 0.5);
      },
    }, label);
    rendered = passages.map((passage) => ({ passage, paragraph: createElement("p.passage", { onclick: () => onSelectPassage(passage) }, formatPassage(passage)) }));
    for (const { passage, paragraph } of rendered) markPassage(paragraph, passage, selection.target, selection.spans);
    setChildren(sheet, hasEarlier && createWindowButton("Earlier text", passages[0]),
      rendered.map(({ passage, paragraph }, position) => [createHeading(passage, passages[position - 1]), paragraph]),
      hasLater && createWindowButton("Later text", passages.at(-1)), !passages.length && createElement("p.empty", "No text was read from this file."));
  }

  async function reveal(target, spans) {
    selection = { target, spans };
    if (!rendered.some(({ passage }) => overlaps(passage, target))) await loadWindow(target?.start ?? 0);
    for (const { passage, paragraph } of rendered) markPassage(paragraph, passage, selection.target, selection.spans);
    scrollWithin(element, element.querySelector(".current") ?? sheet, 0.3);
  }
  return { element, reveal };
}
