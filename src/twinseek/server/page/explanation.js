// One hit's score, taken apart.

import { make } from "./dom.js";

const number = (value) => (value === null ? "–" : value.toFixed(3));

export function explanation(breakdown, hit) {
  const stages = Object.entries(breakdown.stages).map(([name, { rank, raw, scaled }]) =>
    row(name, rank ?? "–", number(raw), number(scaled)),
  );
  const fields = Object.entries({ id: hit.id }).concat(Object.entries(hit.metadata));
  return make(
    "div",
    {},
    bars(`Parts of the score, ${number(breakdown.score)}`, breakdown.parts, (name) => name.match(/^(sparse|dense)/)?.[0]),
    bars("Terms of the sparse score", breakdown.terms, () => "sparse"),
    make(
      "table",
      {},
      make("tr", {}, ["Stage", "Rank", "Raw", "Scaled"].map((name) => make("th", { scope: "col" }, name))),
      stages,
    ),
    make("h4", {}, "Document"),
    make(
      "dl",
      {},
      fields.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, JSON.stringify(value))]),
    ),
  );
}

function row(name, ...cells) {
  return make("tr", {}, make("th", { scope: "row" }, name), cells.map((cell) => make("td", {}, cell)));
}

function bars(title, values, colourOf) {
  const entries = Object.entries(values).filter(([, value]) => value);
  const largest = Math.max(...entries.map(([, value]) => Math.abs(value)));
  const rows = entries.flatMap(([name, value]) => {
    const bar = make("span", { className: `share ${colourOf(name) ?? "hybrid"}${value < 0 ? " negative" : ""}` });
    bar.style.width = `${(100 * Math.abs(value)) / largest}%`;
    return [make("span", {}, name), bar, make("span", { className: "value" }, number(value))];
  });
  return rows.length ? [make("h4", {}, title), make("div", { className: "shares" }, rows)] : [];
}
