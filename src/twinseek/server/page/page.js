// The search page: from the form to three columns of hits. The form lives in the address, so a search can be linked.

import { card } from "./cards.js";
import { call } from "./client.js";
import { counted, make } from "./dom.js";
import { explanation } from "./explanation.js";
import { Labels } from "./labels.js";

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => document.querySelectorAll(selector);
const form = $("#search");
const fields = form.elements;
let info, labels, running, shownQuery;

const notice = (className, ...children) => $("#notices").append(make("p", { className }, children));
const failure = (tag, error) => make(tag, { className: "failure" }, error.message);

/** The request for one column. Fusion and reranking belong to the hybrid one; the others show their channel alone. */
function options(mode) {
  const shared = { query: shownQuery, mode, k: Number(fields.k.value), where: fields.where.value.trim() };
  if (mode !== "hybrid") return { ...shared, rerank: false };
  const alpha = fields.alpha.value && !$("#slider").disabled ? Number(fields.alpha.value) : undefined;
  return { ...shared, fusion: fields.fusion.value || undefined, alpha, rerank: fields.rerank.checked };
}

function search() {
  running?.abort();
  const { signal } = (running = new AbortController());
  $("#notices").replaceChildren();
  shownQuery = fields.query.value.trim();
  let runs = Boolean(shownQuery);
  try {
    JSON.parse(fields.where.value.trim() || "{}");
  } catch {
    notice("failure", 'The filter is not JSON. Write it like {"team": "payments"}, with double quotes.');
    runs = false;
  }
  for (const column of $$("section")) {
    column.ariaBusy = String(runs);
    if (runs) fill(column, signal);
    else show(column, placeholders.get(column), "");
  }
  if (runs && fields.id.value) trace(fields.id.value, signal);
}

async function fill(column, signal) {
  const { mode } = column.dataset;
  const request = options(mode);
  try {
    const { data, milliseconds } = await call("search", { ...request, highlights: true }, signal);
    const cards = data.hits.map((hit, at) =>
      card(hit, at + 1, mode, {
        explain: () => explain(request, hit, at).catch((error) => failure("p", error)),
        mark: () => labels.toggle(request.query, hit.id),
      }),
    );
    column.dataset.query = request.query;
    show(column, cards.length ? cards : [make("li", { className: "empty" }, "No hits.")], `${milliseconds.toFixed(1)} ms`);
    for (const [wrong, right] of Object.entries((mode === "hybrid" && data.corrections) || {})) {
      notice("", "Searched for ", make("b", {}, right), ": ", make("i", {}, wrong), " occurs nowhere.");
    }
  } catch (error) {
    if (!signal.aborted) show(column, [failure("li", error)], "");
  }
}

function show(column, items, time) {
  column.querySelector("ol").replaceChildren(...items);
  column.querySelector("output").value = time;
  column.ariaBusy = "false";
  showLabels();
}

async function explain(request, hit, offset) {
  const [breakdown] = (await call("explain", { ...request, k: 1, offset })).data.hits;
  if (breakdown?.id !== hit.id || breakdown.position !== hit.position) throw new Error("The index has changed. Search again.");
  return explanation(breakdown, hit);
}

async function trace(id, signal) {
  try {
    const { expected } = (await call("explain", { ...options("hybrid"), id }, signal)).data;
    notice("", make("b", {}, id), `: ${expected.reason}.`);
  } catch (error) {
    if (!signal.aborted) notice("failure", error.message);
  }
}

function showLabels() {
  const all = labels.byQuery;
  for (const item of $$(".hit")) {
    const ids = all.get(item.closest("section").dataset.query) ?? [];
    item.querySelector(".relevant").ariaPressed = String(ids.includes(item.dataset.id));
  }
  $("#labels").hidden = !all.size;
  $("#download").textContent = `Download ${counted([...all.values()].flat().length, "label")}`;
}

function showAlpha() {
  $("#slider").disabled = fields.fusion.value === "cascade";
  $("#slider").value = fields.alpha.value || 0.5;
  $("#reset").disabled = !fields.alpha.value;
  $("#reset").textContent = fields.alpha.value ? `${Number(fields.alpha.value).toFixed(2)} ×` : "default";
}

function readAddress() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const name of ["query", "fusion", "alpha", "where", "id"]) fields[name].value = saved.get(name) ?? "";
  fields.k.value = saved.get("k") ?? fields.k.defaultValue;
  fields.rerank.checked = saved.has("query") ? saved.has("rerank") : info.defaults.rerank;
  showAlpha();
  search();
}

function submit() {
  const address = `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  history[fields.query.value.trim() === shownQuery ? "replaceState" : "pushState"](null, "", address);
  showAlpha();
  search();
}

function setAlpha(value) {
  fields.alpha.value = value;
  form.requestSubmit();
}

const placeholders = new Map([...$$("section")].map((column) => [column, [column.querySelector("li")]]));
const ready = call("info").then(({ data }) => {
  info = data;
  labels = new Labels(info.name, showLabels);
  document.title = `${info.name} · twinseek`;
  const facts = ` · ${counted(info.documents, "document")} · ${info.model ?? "no model"}`;
  $("#about").append(make("b", {}, info.name), facts);
  if (!fields.query.value) readAddress(); // unless the user has begun to type
});
ready.catch((error) => notice("failure", error.message));

form.onsubmit = (event) => {
  event.preventDefault();
  ready.then(submit);
};
for (const name of ["fusion", "rerank", "k"]) fields[name].onchange = () => form.requestSubmit();
$("#slider").oninput = ({ target }) => setAlpha(target.value);
$("#reset").onclick = () => setAlpha("");
$("#download").onclick = () => labels.download();
$("#forget").onclick = () => confirm("Forget all marks? Download them first to keep them.") && labels.clear();
$("main").onpointerover = $("main").onpointerleave = ({ target }) => {
  const passage = target.closest(".hit")?.dataset.passage;
  for (const item of $$(".hit")) item.classList.toggle("twin", item.dataset.passage === passage);
};
addEventListener("popstate", () => ready.then(readAddress));
showAlpha();
