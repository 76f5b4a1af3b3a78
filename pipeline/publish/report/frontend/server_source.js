// The data source of `citebatch serve`. `EmbeddedSource` has the same read methods.

import { saveFile } from "./dom.js";
import { updateView } from "./routing.js";

export class RequestError extends Error {
  /** `status` is the HTTP status, or 0 if no response arrived. `isRefusal` means that the request had no effect. */
  constructor(message, status, isRefusal = false) {
    super(message);
    this.status = status;
    this.isRefusal = isRefusal;
  }
}

const REQUEST_TIMEOUT_MS = 120_000;

export class ServerSource {
  isReadOnly = false;
  #token = new URLSearchParams(location.search).get("token");

  getSetup = () => this.#getJson("setup");
  getStatus = () => this.#getJson("status");
  getOverview = () => this.#getJson("overview");
  getQuestionSummaries = () => this.#getJson("questions");
  getValues = (question) => this.#getJson("values", { question });
  getRows = (view, offset, limit) => this.#getJson("rows", { offset, limit }, view);
  getQueue = (view, limit) => this.#getJson("queue", { limit }, view);
  getSubject = (subject) => this.#getJson("subject", { subject });
  getDocument = (subject, document) => this.#getJson("document", { subject, document });
  getPassages = (subject, document, start) => this.#getJson("passages", { subject, document, start });
  getPageRegions = (subject, document, page) => this.#getJson("page-regions", { subject, document, page });
  searchDocuments = (subject, text) => this.#getJson("search", { subject, text });

  getPageImageUrl(subject, document, page, sha256) {
    return `api/page-image?${new URLSearchParams({ subject, document, page, sha256, token: this.#token })}`;
  }

  getDocumentUrl(subject, document) {
    return `api/file?${new URLSearchParams({ subject, document: document.name, token: this.#token })}`;
  }

  async exportView(view, format, fileName) {
    saveFile(fileName, await (await this.#request(`export?${updateView(view, { format })}`)).blob());
  }

  async submitDecision(decision) {
    const confirmUnload = (event) => event.preventDefault();
    addEventListener("beforeunload", confirmUnload);
    try {
      return await (await this.#request("decisions", { method: "POST", body: JSON.stringify(decision) })).json();
    } finally {
      removeEventListener("beforeunload", confirmUnload);
    }
  }

  async #getJson(path, parameters = {}, view = "") {
    return (await this.#request(`${path}?${updateView(view, parameters)}`)).json();
  }

  async #request(path, options = {}) {
    const headers = { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" };
    const response = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }).catch(() => {
      throw new RequestError("The connection to citebatch serve was lost. Check that it is still running.", 0);
    });
    if (response.ok) return response;
    const body = await response.json().catch(() => ({}));
    throw new RequestError(body.message ?? `The server answered with status ${response.status}.`, response.status, "message" in body);
  }
}
