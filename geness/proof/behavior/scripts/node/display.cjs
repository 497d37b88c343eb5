// Writes a value as text that depends on nothing but the value, and not on the order of its keys or of a set.
const { inspect, types } = require("node:util");
const { className } = require("./copies.cjs");

const MOST_YIELDED = 200;
const MOST_PARTS = 3000;
const DEEPEST = 12;

// `drains` says whether an iterator is read, which uses it up. `isPartial` is set if a part stays unseen.
class Display {
  isPartial = false;
  #room = MOST_PARTS;
  #open = [];

  constructor(ignoredKeys, drains = false) {
    this.ignoredKeys = ignoredKeys;
    this.drains = drains;
  }

  text(value) {
    // Adding the same numbers in another order may change the last digits.
    if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(12)));
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "function") return this.#unseen("<function>");
    if (value === null || typeof value !== "object") return inspect(value);
    if (this.#open.includes(value)) return "...";
    if (this.#room-- < 0 || this.#open.length > DEEPEST) return this.#unseen("...");
    this.#open.push(value);
    try {
      return this.#compound(value);
    } finally {
      this.#open.pop();
    }
  }

  yielded(values) {
    const more = values.length > MOST_YIELDED ? ["..."] : [];
    return `yields [${[...this.#items(values.slice(0, MOST_YIELDED)), ...more].join(", ")}]`;
  }

  #unseen(text) {
    this.isPartial = true;
    return text;
  }

  #items(values) {
    if (values.length > MOST_PARTS) this.isPartial = true;
    return Array.from(values.slice(0, MOST_PARTS), (item) => this.text(item));
  }

  #compound(value) {
    const name = className(value);
    if (Array.isArray(value)) return `[${this.#items(value).join(", ")}]`;
    if (types.isTypedArray(value)) return `${name} [${this.#items(value).join(", ")}]`;
    if (types.isMap(value) || types.isSet(value)) return `${name} {${this.#items([...value]).sort().join(", ")}}`;
    if (types.isDate(value) || types.isRegExp(value)) return inspect(value);
    if (value instanceof URL || value instanceof URLSearchParams) return `${name} ${this.text(String(value))}`;
    if (this.drains && typeof value.next === "function" && Symbol.iterator in value) {
      const values = [];
      for (const item of value) if (values.push(item) > MOST_YIELDED) break;
      return this.yielded(values);
    }
    const keys = Object.keys(value).filter((key) => !this.ignoredKeys.includes(key));
    const pairs = keys.sort().map((key) => `${key}: ${this.text(value[key])}`);
    if (types.isNativeError(value)) pairs.unshift(this.text(value.message));
    const text = `${name} {${pairs.join(", ")}}`.trimStart();
    // An instance with no keys, or with private fields, keeps its state out of sight.
    const isHidden = name && (!pairs.length || /#\w/.test(String(value.constructor)));
    return isHidden ? this.#unseen(text) : text;
  }
}

module.exports = { Display, MOST_YIELDED };
