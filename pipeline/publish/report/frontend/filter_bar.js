// The search box, the filter menus and the chips of the active filters.

import { getFacetLabel } from "./badges.js";
import { createElement, setChildren } from "./dom.js";
import { formatNumber } from "./format.js";
import { buildHref, getRoute, navigateTo, removeSelection } from "./routing.js";

const SEARCH_DEBOUNCE_MS = 250;
const MAX_LISTED_OPTIONS = 100;
const SEARCH_SCOPES = { "": "Everywhere", answers: "Answers", quotes: "Quotes", subjects: "Subjects", questions: "Question text" };
const RANGE_LABELS = { is: "is", min: "≥", max: "≤", unit: "in" };

function applyFilterChanges(changes, { replacesHistory = false } = {}) {
  const { screen, view } = getRoute();
  const href = buildHref(screen, changes, removeSelection(view));
  if (replacesHistory) location.replace(href);
  else navigateTo(href);
}

/** Checkboxes for the view parameter `key`. Each of `options` is `[value, label, count]`. */
function createOptionList(key, options) {
  const list = createElement("div.options");
  const renderOptions = (text) => {
    const matching = options.filter(([, label]) => label.toLowerCase().includes(text.toLowerCase()));
    setChildren(list, matching.slice(0, MAX_LISTED_OPTIONS).map(([value, label, count]) => {
      const onchange = ({ target }) => {
        const others = getRoute().view.getAll(key).filter((selected) => selected !== value);
        applyFilterChanges({ [key]: target.checked ? [...others, value] : others });
      };
      return createElement("label", createElement("input", { type: "checkbox", checked: getRoute().view.has(key, value), onchange }),
        createElement("span", label), count != null && createElement("small", formatNumber(count)));
    }), matching.length > MAX_LISTED_OPTIONS && createElement("small", `${formatNumber(matching.length - MAX_LISTED_OPTIONS)} more: type to narrow the list`));
  };
  renderOptions("");
  const oninput = ({ target }) => renderOptions(target.value);
  return [options.length > 12 && createElement("input", { type: "search", placeholder: "Find…", ariaLabel: "Find a value", oninput }), list];
}

function createRangeForm(question, units) {
  const { view } = getRoute();
  const createBound = (name, label) => createElement("label", label,
    createElement("input", { name, type: question.type, step: "any", value: view.get(`${name}.${question.id}`) ?? "" }));
  const onsubmit = (event) => {
    event.preventDefault();
    const { min, max, unit } = Object.fromEntries(new FormData(event.target));
    applyFilterChanges({ [`min.${question.id}`]: min, [`max.${question.id}`]: max, [`unit.${question.id}`]: min || max ? unit : null });
  };
  const unitOptions = units.map((unit) => createElement("option", { value: unit, selected: view.has(`unit.${question.id}`, unit) }, unit));
  return createElement("form.range", { onsubmit }, createBound("min", "From"), createBound("max", "To"),
    units.length > 0 && createElement("label", "Unit", createElement("select", { name: "unit" }, unitOptions)), createElement("button", "Apply"));
}

/** A menu that first chooses one of `names`, and then shows what `createControls(name)` resolves to. */
function createTwoStepMenu(label, names, createControls) {
  const controls = createElement("div.stack");
  const select = createElement("select", { ariaLabel: label }, names.map((name) => createElement("option", { value: name }, name)));
  select.onchange = async () => {
    const name = select.value;
    setChildren(controls);
    const created = await createControls(name);
    if (name === select.value) setChildren(controls, created);
  };
  select.onchange();
  return [select, controls];
}

export function createMenu(label, createContent) {
  const popover = createElement("div.menu", { popover: "auto", role: "group", ariaLabel: label });
  const button = createElement("button.menu-button", { popoverTargetElement: popover }, label);
  popover.onbeforetoggle = ({ newState }) => {
    if (newState !== "open") return;
    const { left, bottom } = button.getBoundingClientRect();
    Object.assign(popover.style, { top: `${bottom + 4}px`, left: `max(8px, min(${left}px, 100vw - 316px))` });
    setChildren(popover, createContent());
  };
  return [button, popover];
}

function createMenus({ setup, source }) {
  const createAnswerControls = async (id) => {
    const question = setup.questions.find((candidate) => candidate.id === id);
    const { values, units } = await source.getValues(id);
    return [
      ["number", "date"].includes(question.type) && createRangeForm(question, units),
      createOptionList(`is.${id}`, values.map(([value, count]) => [value, value, count])),
    ];
  };
  const createAttributeControls = (name) => createOptionList(`meta.${name}`, setup.attributes[name].map((value) => [value, value]));
  const isUsefulFacet = ([facet, { counts }]) => Object.keys(counts).some((value) => value !== "none") || (facet === "review" && !source.isReadOnly);
  const questionIds = setup.questions.map(({ id }) => id);
  const attributeNames = Object.keys(setup.attributes);
  return [
    Object.entries(setup.facets).filter(isUsefulFacet).map(([facet, { label }]) =>
      createMenu(label, () => createOptionList(facet,
        Object.entries(setup.facets[facet].counts).map(([value, count]) => [value, getFacetLabel(setup, facet, value), count])))),
    createMenu("Question", () => createOptionList("question", questionIds.map((id) => [id, id]))),
    createMenu("Answer", () => createTwoStepMenu("Question to filter by", questionIds, createAnswerControls)),
    attributeNames.length > 0 && createMenu("Metadata", () => createTwoStepMenu("Column to filter by", attributeNames, createAttributeControls)),
  ];
}

export function describeFilter(setup, key, value) {
  const [, prefix, name] = key.match(/^(\w+)\.(.*)$/s) ?? [];
  if (prefix) return `${name} ${RANGE_LABELS[prefix] ?? "is"} ${value}`;
  if (setup.facets[key]) return `${setup.facets[key].label}: ${getFacetLabel(setup, key, value)}`;
  return `${{ q: "Search", question: "Question", subject: "Subject" }[key] ?? key}: ${value}`;
}

export const getActiveFilters = (view) => [...removeSelection(view)].filter(([key]) => !["sort", "in"].includes(key));

export function createFilterBar(app, ...actions) {
  let debounceTimer;
  const applySearch = () => {
    clearTimeout(debounceTimer);
    debounceTimer = null;
    const [previous, text] = [getRoute().view.get("q"), searchInput.value.trim()];
    // Typing one search makes one history entry.
    const replacesHistory = Boolean(previous && text.startsWith(previous));
    if (searchInput.isConnected) applyFilterChanges({ q: text, in: scopeSelect.value }, { replacesHistory });
  };
  const searchInput = createElement("input", {
    type: "search", placeholder: "Search whole words", ariaLabel: "Search findings",
    title: 'Whole words. Use "quotation marks" for a phrase, and indemn* for any ending.',
    oninput: () => {
      clearTimeout(debounceTimer);
      debounceTimer = setTimeout(applySearch, SEARCH_DEBOUNCE_MS);
    },
    onkeydown: ({ key }) => {
      if (key === "Enter") applySearch();
    },
  });
  const scopeSelect = createElement("select", { ariaLabel: "Search in", onchange: applySearch },
    Object.entries(SEARCH_SCOPES).map(([value, label]) => createElement("option", { value }, label)));
  const chips = createElement("div.chips");
  const element = createElement("div.filter-bar", { role: "search" },
    createElement("div.search-box", searchInput, scopeSelect), createElement("div.menus", createMenus(app)),
    createElement("div.actions", actions), chips);

  function showView(view) {
    if (!debounceTimer && searchInput.value.trim() !== (view.get("q") ?? "")) searchInput.value = view.get("q") ?? "";
    scopeSelect.value = view.get("in") ?? "";
    const { screen } = getRoute();
    const filters = getActiveFilters(view);
    setChildren(chips, filters.map(([key, value]) => {
      const href = buildHref(screen, { [key]: view.getAll(key).filter((other) => other !== value) }, removeSelection(view));
      return createElement("a.chip", { href, title: "Remove this filter" }, describeFilter(app.setup, key, value));
    }), filters.length > 1 && createElement("a", { href: buildHref(screen) }, "Clear all"));
  }
  return { element, showView };
}
