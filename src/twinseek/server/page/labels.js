// The documents that the user has marked as relevant to each query. They stay in this browser until downloaded.

import { make } from "./dom.js";

export class Labels {
  constructor(index, changed) {
    this.key = `twinseek.labels.${index}`;
    this.changed = changed;
    addEventListener("storage", changed); // another tab's marks
  }

  /** Read anew each time, so that two tabs cannot undo each other's marks. */
  get byQuery() {
    return new Map(JSON.parse(localStorage.getItem(this.key)));
  }

  toggle(query, id) {
    const all = this.byQuery;
    const ids = new Set(all.get(query));
    if (!ids.delete(id)) ids.add(id);
    if (ids.size) all.set(query, [...ids]);
    else all.delete(query);
    localStorage.setItem(this.key, JSON.stringify([...all]));
    this.changed();
  }

  clear() {
    localStorage.removeItem(this.key);
    this.changed();
  }

  download() {
    const lines = [...this.byQuery].map(([query, relevant]) => `${JSON.stringify({ query, relevant })}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    make("a", { href, download: "labels.jsonl" }).click();
    URL.revokeObjectURL(href);
  }
}
