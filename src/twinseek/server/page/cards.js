// A hit as a card.

import { make } from "./dom.js";

const LEAD = 60; // characters shown before the first match of a long passage
const VISIBLE = 200; // about what a closed card holds

const length = (text) => Array.from(text).length; // the server counts code points, and JavaScript's strings do not

export function card(hit, rank, mode, { explain, mark }) {
  const { heading, passage, excerpt } = texts(hit);
  const body = make("p", { className: "text", dir: "auto" }, excerpt());
  const details = make("div", { className: "details", hidden: true });
  const why = make("button", { type: "button", className: "why", ariaExpanded: "false" }, "Why");
  const relevant = make("button", { type: "button", className: "relevant", onclick: mark }, "Relevant");
  const found = mode === "hybrid" ? hit.channels : [];
  const item = make(
    "li",
    { className: "hit" },
    make(
      "div",
      { className: "head" },
      make("span", { className: "rank" }, rank),
      make("h3", { dir: "auto" }, heading),
      make("span", { className: "score", title: "Score" }, hit.score.toPrecision(3)),
    ),
    make("cite", { title: hit.id }, hit.citation),
    body,
    make(
      "div",
      { className: "foot" },
      found.map((name) => make("span", { className: `chip ${name}` }, `${name} #${hit.stages[name].rank}`)),
      why,
      relevant,
    ),
    details,
  );
  Object.assign(item.dataset, { id: hit.id, passage: JSON.stringify([hit.id, hit.position]) });

  item.onclick = async ({ target }) => {
    const selecting = !getSelection().isCollapsed && item.contains(getSelection().anchorNode);
    if (target !== why && (selecting || target === relevant || details.contains(target))) return;
    const open = item.classList.toggle("open");
    why.ariaExpanded = String(open);
    details.hidden = !open;
    body.replaceChildren(...(open ? passage() : excerpt()));
    if (open) details.replaceChildren(await explain());
  };
  return item;
}

function texts(hit) {
  const characters = Array.from(hit.text);
  const marked = (start, end) => withMarks(characters, hit.highlights, start, end);
  const name = hit.citation_parts.headings?.at(-1);
  const [lines, before, own] = hit.text.match(/^((?:#+ .*\s+)*#+ )(.*)\s*/) ?? [];
  const repeats = name && own === name; // the passage opens with its headings, which the card shows already
  const start = repeats ? length(lines) : 0;
  const first = hit.highlights.find(([from]) => from >= start)?.[0] ?? start;
  const word = Math.max(characters.lastIndexOf(" ", first - LEAD) + 1, first - 2 * LEAD);
  const cut = first - start < VISIBLE - LEAD ? start : word;
  return {
    heading: repeats ? marked(length(before), length(before + own)) : name || hit.title || hit.id,
    passage: () => marked(start, characters.length),
    excerpt: () => [cut > start ? "… " : "", ...marked(cut, Math.min(cut + 5 * VISIBLE, characters.length))],
  };
}

function withMarks(characters, spans, start, end) {
  const slice = (from, to) => characters.slice(from, to).join("");
  const parts = [];
  for (const [from, to] of spans) {
    if (from >= start && to <= end) {
      parts.push(slice(start, from), make("mark", {}, slice(from, to)));
      start = to;
    }
  }
  return [...parts, slice(start, end)];
}
