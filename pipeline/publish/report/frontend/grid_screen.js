// Subjects by questions in AG Grid, whose infinite row model requests one block of rows at a time.

import { createMarks, createOutcomeIcon, createScore, describeAnswer, getFacetLabel, getOutcomeClasses } from "./badges.js";
import { createElement, replaceControlCharacters, setChildren } from "./dom.js";
import { createFilterBar, createMenu, describeFilter, getActiveFilters } from "./filter_bar.js";
import { formatCount } from "./format.js";
import { buildFindingHref, buildHref, getRoute, navigateTo, removeSelection } from "./routing.js";

const BLOCK_ROW_COUNT = 60;
const COLUMN_WIDTHS = { yes_no: 136, number: 140, date: 140, choice: 150 };

// The cell from which a finding was opened, which regains the focus after Back.
let lastOpenedCell = null;

/** Evaluate the grid library on first use, so that the other screens do not wait for it. */
function loadGridLibrary() {
  if (!globalThis.agGrid) document.head.append(createElement("script", { text: document.getElementById("grid-library").textContent }));
  return globalThis.agGrid;
}

function createGridTheme(library) {
  return library.themeQuartz.withParams({
    accentColor: "var(--accent)", backgroundColor: "var(--surface)", foregroundColor: "var(--text)", borderColor: "var(--border)",
    headerBackgroundColor: "var(--surface)", headerTextColor: "var(--muted)", browserColorScheme: "inherit",
    fontFamily: "inherit", fontSize: 13, headerFontSize: 12, headerFontWeight: 600, cellHorizontalPadding: 10,
    wrapperBorder: false, wrapperBorderRadius: 0, columnBorder: true, rowHoverColor: "transparent",
  });
}

function createAnswerCell(setup, question, [profile, answer, isMatch]) {
  const text = describeAnswer(setup, question, answer, profile);
  const labels = ["outcome", "status"].map((facet) => getFacetLabel(setup, facet, profile[facet])).join(", ");
  return createElement(`div.answer-cell.${getOutcomeClasses(profile)}.${isMatch ? "" : "dimmed"}`, { title: `${text}\n${labels}`, role: "group", ariaLabel: labels },
    profile.outcome !== "none" && createOutcomeIcon(profile.outcome),
    createElement(answer == null ? "span.value.no-answer" : "span.value", text),
    createMarks(profile));
}

function buildColumns(setup, view, visibleColumns) {
  const isNarrow = innerWidth < 700;
  const createRenderer = (render) => ({ data }) => (data && render(data)) || createElement("span");
  const columns = [
    {
      colId: "subject", headerName: "Subject", pinned: "left",
      width: Math.min(isNarrow ? 170 : 270, Math.max(130, 40 + 7 * setup.max_label_length)),
      cellRenderer: createRenderer((row) => createElement(row.label ? "div.subject-cell.abbreviated" : "div.subject-cell", { title: row.name }, row.label ?? row.name)),
    },
    setup.has_outcomes && { colId: "score", headerName: "Score", width: isNarrow ? 66 : 128, cellRenderer: createRenderer(createScore) },
    ...visibleColumns.map((column) => {
      const question = setup.questions[column];
      return {
        colId: `answer.${question.id}`, context: { question }, cellClass: "flush",
        headerName: replaceControlCharacters(question.id).replaceAll("_", "_\u200b"), headerTooltip: question.question,
        minWidth: COLUMN_WIDTHS[question.type] ?? 210, flex: 1,
        cellRenderer: createRenderer((row) => createAnswerCell(setup, question, row.cells[column])),
      };
    }),
    ...Object.keys(setup.attributes).map((name) => ({
      colId: `meta.${name}`, headerName: name, width: 140,
      cellRenderer: createRenderer((row) => createElement("span", row.attributes[name]?.join("; "))),
    })),
  ];
  const getDirection = (colId) => (view.has("sort", colId) ? "asc" : view.has("sort", `-${colId}`) ? "desc" : null);
  return columns.filter(Boolean).map((column) => ({ ...column, sort: getDirection(column.colId) }));
}

export function createGridScreen(app) {
  const { setup, source } = app;
  const getView = () => removeSelection(getRoute().view);
  const createExportButton = (format) => createElement("button", {
    onclick: ({ target }) => {
      target.closest("[popover]").hidePopover();
      source.exportView(getView(), format, `${setup.job}.${format}`).catch(app.showError);
    },
  }, `This view as ${format.toUpperCase()}`);
  const reviewLink = createElement("a.button.primary", source.isReadOnly ? "Read these" : "Review these");
  const printLink = createElement("a.button", "List to print, with quotes");
  const filterBar = createFilterBar(app, createMenu("Export", () => [
    createExportButton("csv"),
    source.isReadOnly ? createElement("a.button", { href: "findings.xlsx" }, "All findings as XLSX") : createExportButton("xlsx"),
    printLink,
  ]), reviewLink);
  const matchCount = createElement("span.match-count", { role: "status" });
  const gridElement = createElement("div.grid");
  const printedRows = createElement("div.print-only");
  const legend = createElement("span.legend", setup.has_outcomes && ["fail", "undecided", "pass", "waived"].map((outcome) =>
    createElement("span", createOutcomeIcon(outcome), getFacetLabel(setup, "outcome", outcome))),
  ["◐ Weak evidence", "✎ Reviewed", "Δ Changed"].map((text) => createElement("span", text)));
  const element = createElement("div.grid-screen", filterBar.element, gridElement, printedRows, createElement("footer", matchCount, legend));
  let grid, firstBlock, columnsKey;
  let requestCount = 0;

  function openCell({ data, colDef, rowIndex }) {
    if (!data) return;
    const question = colDef.context?.question;
    lastOpenedCell = { hash: location.hash, rowIndex, colId: colDef.colId };
    navigateTo(question ? buildFindingHref(data.name, question.id, getView()) : buildHref("list", { subject: data.name }));
  }

  function createGrid() {
    const library = loadGridLibrary();
    const lineCount = Math.ceil(setup.max_label_length / (innerWidth < 700 ? 20 : 34));
    return library.createGrid(gridElement, {
      theme: createGridTheme(library), rowModelType: "infinite", cacheBlockSize: BLOCK_ROW_COUNT, maxBlocksInCache: 20,
      rowHeight: Math.max(40, 15 * lineCount + 12), headerHeight: 46, rowBuffer: 2, animateRows: false, tooltipShowDelay: 300,
      suppressAnimationFrame: true, suppressMultiSort: true, suppressMovableColumns: true, defaultColDef: { wrapHeaderText: true },
      onCellClicked: openCell,
      onCellKeyDown: (event) => event.event.key === "Enter" && openCell(event),
      onSortChanged: ({ api, source: cause }) => {
        if (cause !== "uiColumnSorted") return;
        const sorted = api.getColumnState().find((column) => column.sort);
        navigateTo(buildHref("grid", { sort: sorted && (sorted.sort === "desc" ? "-" : "") + sorted.colId }, getView()));
      },
    });
  }

  async function loadBlock(view, offset) {
    const block = await source.getRows(view, offset, BLOCK_ROW_COUNT);
    for (const row of block.rows) row.cells = row.cells.map(([code, ...rest]) => [block.profiles[code], ...rest]);
    return block;
  }

  async function loadFirstBlock(view, options = {}) {
    const requestNumber = ++requestCount;
    const block = await loadBlock(view, 0);
    if (requestNumber !== requestCount) return false;
    firstBlock = block;
    grid ??= createGrid();
    const key = `${block.columns} ${view.get("sort")}`;
    // One update, so that the previous rows are not rendered again under the new columns.
    grid.updateGridOptions({ ...options, ...(key !== columnsKey && { columnDefs: buildColumns(setup, view, block.columns) }) });
    columnsKey = key;
    setChildren(matchCount, block.finding_count
      ? `${formatCount(block.finding_count, "finding")} in ${formatCount(block.subject_count, "subject")}` : "No finding matches.");
    return true;
  }

  function restoreFocus() {
    if (lastOpenedCell?.hash === location.hash && lastOpenedCell.rowIndex < firstBlock.subject_count) {
      grid.ensureIndexVisible(lastOpenedCell.rowIndex);
      grid.ensureColumnVisible(lastOpenedCell.colId);
      grid.setFocusedCell(lastOpenedCell.rowIndex, lastOpenedCell.colId);
    }
    lastOpenedCell = null;
  }

  return {
    element,
    async showView(view) {
      filterBar.showView(view);
      reviewLink.href = buildHref("review", { sort: null }, view);
      printLink.href = buildHref("list", {}, view);
      const datasource = {
        getRows: async ({ startRow, successCallback, failCallback }) => {
          try {
            const block = startRow ? await loadBlock(view, startRow) : firstBlock;
            successCallback(block.rows, block.subject_count);
            if (lastOpenedCell) restoreFocus();
          } catch (error) {
            failCallback();
            app.showError(error);
          }
        },
      };
      await loadFirstBlock(view, { datasource });
    },
    async refresh() {
      if (await loadFirstBlock(getView())) grid.refreshInfiniteCache();
    },
    /** The grid renders only the cells on screen, so printing uses a list of the first block. */
    preparePrint() {
      const filters = getActiveFilters(getView()).map(([key, value]) => describeFilter(setup, key, value));
      setChildren(printedRows, createElement("h1", setup.title), createElement("p.muted", [setup.published_line, ...filters].join(" · ")), firstBlock?.rows.map((row) => [createElement("h2", row.name), createElement("table.data", row.cells.map((cell, column) =>
        cell[2] && createElement("tr", createElement("th", setup.questions[column].id), createElement("td", createAnswerCell(setup, setup.questions[column], cell)))))]),
      firstBlock?.subject_count > BLOCK_ROW_COUNT && createElement("p", `Only the first ${BLOCK_ROW_COUNT} subjects are printed. Filter the view, or export it.`));
    },
    destroy() {
      requestCount++;
      grid?.destroy();
    },
  };
}
