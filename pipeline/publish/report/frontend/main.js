// The entry point: chooses the data source, shows the screen that the URL names, and polls the server for changes.

import { getReviewerName, requestReviewerName } from "./decision_forms.js";
import { createAlert, createElement, setChildren, sleep } from "./dom.js";
import { EmbeddedSource } from "./embedded_source.js";
import { formatNumber } from "./format.js";
import { createGridScreen } from "./grid_screen.js";
import { createListScreen } from "./list_screen.js";
import { createLiveRunCard, createOverviewScreen } from "./overview_screen.js";
import { createQuestionsScreen } from "./questions_screen.js";
import { ReviewScreen } from "./review_screen.js";
import { buildHref, getRoute } from "./routing.js";
import { ServerSource } from "./server_source.js";
import { trackTyping } from "./typing_guard.js";

const POLL_INTERVAL_MS = 2000;
const SCREEN_FACTORIES = {
  overview: createOverviewScreen,
  grid: createGridScreen,
  review: (app) => new ReviewScreen(app),
  questions: createQuestionsScreen,
  list: createListScreen,
};

const errorBanner = createElement("div.banners");
const statusBanner = createElement("div.banners");
const topBar = createElement("header.top-bar");
const syncState = createElement("span.sync-state");
const screenContainer = createElement("main");
const application = {
  source: document.getElementById("index") ? new EmbeddedSource() : new ServerSource(),
  setup: null,
  status: null,
  showError: (error) => setChildren(errorBanner, createAlert("error", error.message)),
};
let activeScreen = {};

function renderTopBar() {
  const { setup, source } = application;
  const tabs = { overview: "Overview", grid: "Grid", review: source.isReadOnly ? "Findings" : "Review", questions: "Questions" };
  setChildren(topBar, createElement("a.brand", { href: buildHref("overview") }, createElement("i", { ariaHidden: "true" }, "”"), createElement("span", setup.title)),
    createElement("nav.tabs", { ariaLabel: "Screens" }, Object.entries(tabs).map(([screen, label]) =>
      createElement("a", { href: buildHref(screen), ariaCurrent: screen === getRoute().screen ? "page" : null }, label))),
    syncState, !source.isReadOnly && createElement("button.reviewer", { onclick: requestReviewerName, title: "Change reviewer" }, getReviewerName() ?? "Set your name"));
}

async function showRoute() {
  const { screen, view } = getRoute();
  setChildren(errorBanner);
  if (screen !== activeScreen.name) {
    activeScreen.instance?.destroy?.();
    activeScreen = { name: screen, instance: (SCREEN_FACTORIES[screen] ?? createOverviewScreen)(application) };
    setChildren(screenContainer, activeScreen.instance.element);
    screenContainer.scrollTop = 0;
    renderTopBar();
  }
  await activeScreen.instance.showView(view).catch(application.showError);
}

async function applyServerStatus(status) {
  const { run, publication_error: publicationError } = status;
  application.status = status;
  setChildren(statusBanner, publicationError && createAlert("error", `Decisions are saved, but the published tables could not be updated. ${publicationError}`));
  setChildren(syncState, run.running ? `Running: ${formatNumber(run.subjects_done)} of ${formatNumber(run.subjects)}`
    : status.has_unpublished_decisions ? "Publishing decisions…" : "Tables are up to date");
  syncState.classList.toggle("busy", run.running || status.has_unpublished_decisions);
  activeScreen.instance.showStatus?.();
  if (status.revision === application.setup.revision) return;
  const setup = await application.source.getSetup();
  const getLayout = ({ questions, attributes, has_outcomes: hasOutcomes }) => JSON.stringify([questions, Object.keys(attributes), hasOutcomes]);
  const isSameLayout = getLayout(setup) === getLayout(application.setup);
  Object.assign(application.setup, setup);
  if (isSameLayout) return activeScreen.instance.refresh?.();
  activeScreen.name = null;
  await showRoute();
}

async function pollServer() {
  try {
    if (!document.hidden) await applyServerStatus(await application.source.getStatus());
  } catch (error) {
    setChildren(statusBanner, createAlert("error", error.message));
    setChildren(syncState, "Disconnected");
    syncState.classList.add("busy");
  }
  setTimeout(pollServer, POLL_INTERVAL_MS);
}

/** A page printed to PDF keeps its links, so those that hold the server's token are removed while printing. */
function preparePrint() {
  activeScreen.instance.preparePrint?.();
  for (const link of application.source.isReadOnly ? [] : document.querySelectorAll("a[href]")) {
    const href = link.getAttribute("href");
    link.removeAttribute("href");
    addEventListener("afterprint", () => link.setAttribute("href", href), { once: true });
  }
}

/** Until a first run publishes, the server answers 503, and the page shows only that run's progress. */
async function waitForSetup() {
  for (;;) {
    try {
      return await application.source.getSetup();
    } catch (error) {
      if (error.status !== 503) throw error;
      const { run } = await application.source.getStatus();
      setChildren(screenContainer, createElement("div.page", createLiveRunCard(run), createElement("p.muted", error.message)));
      await sleep(POLL_INTERVAL_MS);
    }
  }
}

async function startApplication() {
  document.body.prepend(topBar, statusBanner, errorBanner, screenContainer);
  application.setup = await waitForSetup();
  addEventListener("hashchange", showRoute);
  addEventListener("reviewerchange", renderTopBar);
  addEventListener("beforeprint", preparePrint);
  addEventListener("keydown", (event) => {
    // AltGr, which types brackets on many layouts, reports both Ctrl and Alt on Windows.
    const isBrowserShortcut = event.metaKey || (event.ctrlKey !== event.altKey && /^(\w|Arrow.*)$/.test(event.key));
    if (isBrowserShortcut) return;
    const isText = trackTyping(event);
    if (!document.querySelector("dialog[open], :popover-open")) activeScreen.instance.handleKey?.(event, { isText });
  });
  await showRoute();
  if (!application.source.isReadOnly) return pollServer();
  setChildren(syncState, "Read-only snapshot");
  syncState.title = "Later reviews appear in latest/report.html. To review, run citebatch serve.";
}

startApplication().catch(application.showError);
