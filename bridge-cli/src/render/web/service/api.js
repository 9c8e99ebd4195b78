// The service's REST API, under a token that the browser keeps for all its tabs until one signs out.

import { parseExactly } from "../format.js";

export const TOKEN_KEY = `bridge-token:${location.pathname}`;
/** A request that takes longer is given up, so that a lost connection does not stop the page for good. */
const TIMEOUT_MS = 60_000;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} [status] There is none if the service did not answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export async function api(path, body, token = localStorage.getItem(TOKEN_KEY)) {
  const request = { method: body ? "POST" : "GET", body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const headers = new Headers({ authorization: `Bearer ${token}` });
  const unanswered = () => Promise.reject(new ApiError("The service does not answer."));
  const response = await fetch(`api/${path}`, { ...request, headers }).catch(unanswered);
  const content = await response.blob().catch(unanswered);
  if (response.ok) return content;
  // A proxy's error is not JSON.
  const problem = await content.text().then(JSON.parse).catch(() => undefined);
  throw new ApiError(problem?.error ?? `The service answered ${response.status}.`, response.status);
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export const apiJson = async (path, body) => parseExactly(await (await api(path, body)).text());

/**
 * @param {unknown} error
 * @param {number} status
 */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;
