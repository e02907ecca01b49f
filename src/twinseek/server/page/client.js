// Calls to the server. When it wants a key, the user is asked once, and the tab keeps it until it closes.

import { make } from "./dom.js";

const KEY = "twinseek.key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(KEY);

/** `where` is JSON as typed: parsing it here would round integers of 64 bits. */
export async function call(path, { where, ...fields } = {}, signal = null) {
  const body = JSON.stringify(fields).replace(/}$/, () => (where ? `,"where":${where}}` : "}"));
  const request = body === "{}" ? {} : { method: "POST", body };
  for (;;) {
    const key = storedKey();
    const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(path, { ...request, headers, signal }).catch((error) => {
      throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
    });
    if (response.ok) return { data: await response.json(), milliseconds: searchTime(response) };
    if (response.status !== 401) {
      const failure = await response.json().catch(() => ({}));
      throw new Error(failure.detail ?? `The server answered ${response.status}.`);
    }
    if (key === storedKey()) await (asking ??= askForKey(Boolean(key)));
  }
}

/** Without the embedding, which the columns share, so that it would fall to whichever came first. */
function searchTime(response) {
  const stages = (response.headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  return [...stages].reduce((sum, [, stage, time]) => sum + (["queue", "embed"].includes(stage) ? 0 : Number(time)), 0);
}

function askForKey(refused) {
  const input = make("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const label = make("label", {}, refused ? "That API key was refused. Try another." : "This server needs an API key.", input);
  const form = make("form", {}, label, make("button", {}, "Continue"));
  const dialog = make("dialog", { className: "key", onclose: () => dialog.showModal() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
  });
}
