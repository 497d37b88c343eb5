// The tests that this run is limited to. formats/selection.py writes the file and describes it.
const { appendFileSync, readFileSync, readdirSync } = require("node:fs");
const { join, resolve } = require("node:path");

class Selection {
  constructor(data, runner) {
    this.roots = data.roots;
    this.files = new Set(data.files);
    this.listed = new Set(data.listed);
    this.tests = new Map(Object.entries(data.tests).map(([file, names]) => [file, new Set(names)]));
    this.needed = new Set([...this.files, ...this.listed, ...this.tests.keys()]);
    this.marks = data.marks;
    this.runner = runner;
  }

  /** Returns a file's path from the project's root, or undefined if it lies outside. */
  relative(path) {
    const absolute = resolve(path);
    const root = this.roots.find((root) => absolute.startsWith(`${root}/`));
    return root && absolute.slice(root.length + 1);
  }

  needs(path) {
    const file = this.relative(path);
    return file === undefined || this.needed.has(file);
  }

  /** Whether a test is selected. `name` is the part of its name that follows its file. */
  has(path, name) {
    const file = this.relative(path);
    return file === undefined || this.files.has(file) || Boolean(this.tests.get(file)?.has(`${file}::${name}`));
  }

  /** Returns the items for which `isKept` holds, and notes it if any were left out. */
  keep(items, isKept) {
    const kept = items.filter(isKept);
    if (kept.length < items.length) this.markAsPartial();
    return kept;
  }

  /** Returns a regular expression for the selected names, unless some file is wanted whole. */
  namePattern(patternOfName) {
    if (this.files.size > 0) return undefined;
    const patterns = [];
    for (const [file, names] of this.tests) {
      for (const name of names) patterns.push(patternOfName(name.slice(`${file}::`.length)));
    }
    return patterns.length > 0 ? `(?:${patterns.join("|")})$` : "(?!)";
  }

  /** A runner calls a test skipped if it doesn't match the pattern. Such a test is listed, or not reported at all. */
  withUnselectedAsListed(records) {
    const isLeftOut = (record) => record.status === "skipped" && !this.has(record.file, record.name);
    const listed = records.filter((record) => isLeftOut(record) && this.listed.has(this.relative(record.file)));
    const others = this.keep(records, (record) => !isLeftOut(record));
    return [...others, ...listed.map((record) => ({ ...record, status: "listed" }))];
  }

  markAsPartial() {
    appendFileSync(join(this.marks, this.runner), "");
  }

  /** Whether any runner of this command has left out tests so far. */
  isPartial() {
    return readdirSync(this.marks).length > 0;
  }
}

/** Returns the selection, or undefined if all tests are to run. */
exports.load = function (runner) {
  const file = process.env.GENESS_SELECTION;
  return file ? new Selection(JSON.parse(readFileSync(file, "utf8")), runner) : undefined;
};

exports.escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
