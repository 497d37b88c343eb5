// Copies the arguments of a call as JSON, in the way that `records.py` describes, and makes them anew.
// Copying must not change a test's result, so it runs no getter and looks into no proxy.
const { types } = require("node:util");

const { getOwnPropertyDescriptor, getPrototypeOf } = Object;
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);
const MOST_PARTS = 2000;
const MOST_SLOTS = 12;

function own(holder, key) {
  return getOwnPropertyDescriptor(holder, key)?.value;
}

// Returns an empty string for a plain object. jest runs tests in a realm with its own `Object`.
function className(value) {
  const prototype = getPrototypeOf(value);
  if (prototype === null || getPrototypeOf(prototype) === null) return "";
  return own(prototype, "constructor")?.name || "Object";
}

function encode(value, room = { parts: MOST_PARTS }) {
  if (room.parts-- < 0) throw new RangeError("The arguments are too large.");
  const inner = (part) => encode(part, room);
  if (typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0))) {
    return { special: Object.is(value, -0) ? "-0" : String(value) };
  }
  if (value === undefined) return { special: "undefined" };
  if (typeof value === "bigint") return { bigint: String(value) };
  if (value === null || ["number", "string", "boolean"].includes(typeof value)) return value;
  if (typeof value === "symbol" || types.isProxy(value)) throw new TypeError("It can't be copied.");
  if (typeof value === "function") return encodeFunction(value);
  if (types.isDate(value)) return { date: inner(value.getTime()) };
  if (types.isRegExp(value)) return { regexp: [value.source, value.flags] };
  if (types.isMap(value)) return { map: [...value].map(inner) };
  if (types.isSet(value)) return { set: [...value].map(inner) };
  if (Buffer.isBuffer(value)) return { bytes: value.toString("latin1") };
  if (types.isNativeError(value)) return { error: [className(value), value.message, pairsOf(value, inner)] };
  const pairs = pairsOf(value, inner);
  if (Array.isArray(value) && pairs.length === value.length) return pairs.map(([, item]) => item);
  return className(value) ? { instance: [className(value), pairs] } : { dict: pairs };
}

// A function is copied as its text. If it needs a variable from around it, calling the copy shows that.
function encodeFunction(value) {
  if (Object.keys(value).length || sourceOf(value).includes("[native code]")) throw new TypeError("It is a mock.");
  return { function: sourceOf(value) };
}

function pairsOf(value, inner) {
  if (Object.getOwnPropertySymbols(value).length) throw new TypeError("A symbol can't be copied.");
  return Object.keys(value).map((key) => {
    const property = getOwnPropertyDescriptor(value, key);
    if (!("value" in property)) throw new TypeError("Reading it would run the project's code.");
    return [key, inner(property.value)];
  });
}

// `findClass` returns the class that has a name, or throws.
function decode(data, findClass) {
  const inner = (part) => decode(part, findClass);
  const filled = (object, pairs) => {
    for (const [key, item] of pairs) {
      Object.defineProperty(object, key, { value: inner(item), enumerable: true, writable: true, configurable: true });
    }
    return object;
  };
  if (Array.isArray(data)) return data.map(inner);
  if (data === null || typeof data !== "object") return data;
  const [[tag, content]] = Object.entries(data);
  const makers = {
    special: () => (content === "undefined" ? undefined : Number(content)),
    bigint: () => BigInt(content),
    date: () => new Date(inner(content)),
    regexp: () => new RegExp(...content),
    map: () => new Map(inner(content)),
    set: () => new Set(inner(content)),
    bytes: () => Buffer.from(content, "latin1"),
    error: () => filled(new globalThis[content[0]](content[1]), content[2]),
    function: () => (0, eval)(`"use strict"; (${content})`),
    dict: () => filled({}, content),
    instance: () => filled(Object.create(findClass(content[0]).prototype), content[1]),
  };
  return makers[tag]();
}

function isPlain(data) {
  if (Array.isArray(data)) return data.every(isPlain);
  if (data === null || typeof data !== "object") return typeof data !== "string" || data.length <= 2000;
  return ["dict", "set", "bytes", "date"].some((tag) => tag in data && isPlain(data[tag]));
}

// Returns the places in a copy that hold plain data. `waiting` holds the name, route and data of each argument.
function slotsOf(waiting) {
  const slots = [];
  while (waiting.length && slots.length < MOST_SLOTS) {
    const [name, route, data] = waiting.shift();
    const pairsRoute = data?.dict ? ["dict"] : data?.instance && ["instance", 1];
    if (pairsRoute) {
      (data.dict ?? data.instance[1]).forEach(([key, item], index) => {
        waiting.push([`${name}.${key}`, [...route, ...pairsRoute, index, 1], item]);
      });
    } else if (data !== null && isPlain(data)) {
      slots.push({ name, route, value: data, is_private: name.includes("._") });
    } else if (Array.isArray(data)) {
      data.slice(0, 3).forEach((item, index) => waiting.push([`${name}[${index}]`, [...route, index], item]));
    }
  }
  return slots;
}

module.exports = { className, decode, encode, isPlain, own, slotsOf, sourceOf };
