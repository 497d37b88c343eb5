// Node loads this ahead of every program in a check. It notes the arguments with which each changed function is
// called. A call that is left out is noted as lost, so that nobody concludes from the others what the tests don't do.
const fs = require("node:fs");
const Module = require("node:module");
const { join, relative } = require("node:path");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { isMainThread } = require("node:worker_threads");
const { KEY, files, withAddition, withAdditionLoaded } = require("./additions.cjs");
const { root, functions } = require("./calls.json");
const { className, encode, own, slotsOf, sourceOf } = require("./copies.cjs");

// A test may replace these later.
const { closeSync, openSync, readFileSync, writeSync } = fs;
const { stringify } = JSON;
const { uptime } = process;

const MOST_KEPT = 300;
const MOST_WATCHED = 5000;
const LARGEST_COPY = 60_000;
const FREE_SECONDS = 0.1;
const SHARE_OF_TIME = 0.03;

const folder = relative(root, process.cwd());
const recorders = new Map(functions.map((entry) => [entry, recorderOf(entry)]));
let secondsSpent = 0;

function write(record) {
  try {
    const descriptor = openSync(join(__dirname, "calls.records"), "a");
    writeSync(descriptor, `${stringify(record)}\n`);
    closeSync(descriptor);
  } catch {
    // A test's result matters more than its record.
  }
}

// Returns a function that notes one call, and says whether it wants to hear of more.
function recorderOf(entry) {
  const kept = new Set();
  let watched = 0;
  let hasLost = false;

  function lose(reason) {
    if (!hasLost) write({ function: entry.number, lost: reason });
    hasLost = true;
  }

  function keep(receiver, values) {
    const isMethod = entry.name.includes(".") && receiver && typeof receiver === "object" && className(receiver);
    const copy = { receiver: isMethod ? encode(receiver) : null, values: encode(values) };
    const text = stringify(copy);
    if (text.length > LARGEST_COPY) throw new RangeError("The arguments are too large.");
    if (kept.has(text)) return;
    kept.add(text);
    const places = copy.values.map((data, index) => [entry.parameters[index] ?? `#${index}`, ["values", index], data]);
    const context = { folder: folder.startsWith("..") ? "" : folder, is_vitest: Boolean(process.env.VITEST) };
    write({
      function: entry.number,
      arguments: text,
      slots: slotsOf([...places, ["this", ["receiver"], copy.receiver]]),
      interpreter: { program: process.execPath, context },
    });
  }

  return (receiver, values) => {
    const started = uptime();
    const hasRoom = kept.size < MOST_KEPT && secondsSpent < FREE_SECONDS + SHARE_OF_TIME * started;
    const isWanted = kept.size < MOST_KEPT * 2 && values.some((value) => entry.wanted.includes(value));
    try {
      if (hasRoom || isWanted) keep(receiver, values);
      else lose("limits");
    } catch {
      lose("arguments");
    }
    secondsSpent += uptime() - started;
    if (++watched >= MOST_WATCHED) lose("limits");
    return watched < MOST_WATCHED;
  };
}

// A place is a variable or a property that may hold the function.
function variable(scope, name) {
  try {
    return [{ value: scope(name), set: scope(`(genessValue) => { ${name} = genessValue; }`) }];
  } catch {
    return [];
  }
}

function property(holder, key) {
  const found = Object(holder) === holder && Object.getOwnPropertyDescriptor(holder, key);
  if (!found || !("value" in found)) return [];
  return [{ value: found.value, set: (value) => Object.defineProperty(holder, key, { value }) }];
}

// Returns the places of a function, starting with the one in which it was defined.
function placesOf(name, scope) {
  const valueOf = (word) => variable(scope, word)[0]?.value;
  const module = valueOf("module");
  // Vite gathers a module's exports under the second name.
  const offers = [own(module ?? {}, "exports"), valueOf("__vite_ssr_exports__")].filter(Boolean);
  const offered = offers.flatMap((offer) => Object.keys(offer).flatMap((key) => property(offer, key)));
  const [first, ...rest] = name.split(".");
  let places = [...variable(scope, first), ...offers.flatMap((offer) => property(offer, first))];
  if (first === "default") places.push(...property(module, "exports"));
  for (const key of rest) {
    const holders = [...places.map((place) => place.value), ...offers].filter(Boolean);
    places = holders.flatMap((holder) => [...property(own(holder, "prototype"), key), ...property(holder, key)]);
  }
  const original = places.find((place) => typeof place.value === "function")?.value;
  return [...places, ...offered, ...property(module, "exports")].filter((place) => original && place.value === original);
}

function watch(entry, scope) {
  const places = placesOf(entry.name, scope);
  const original = places[0]?.value;
  // Instances know their constructor, so nothing can stand in for one.
  if (!original || Object.getOwnPropertyNames(own(original, "prototype") ?? {}).length > 1) return;
  if (/^class\b/.test(sourceOf(original))) return;
  const [home] = places;
  const record = recorders.get(entry);
  const isRecursive = sourceOf(original).split(`${entry.name.split(".").pop()}(`).length > 2;
  const trySet = (place, value) => {
    try {
      place.set(value);
    } catch {
      // It is a constant, or is frozen.
    }
  };
  const handler = {
    get: (target, key) => (key === "toString" ? () => sourceOf(target) : target[key]),
    apply(target, receiver, values) {
      if (!record(receiver, values)) delete handler.apply;
      // A deep recursion must have as much stack as it has without the recorder.
      if (isRecursive) trySet(home, target);
      try {
        return Reflect.apply(target, receiver, values);
      } finally {
        if (isRecursive) trySet(home, watched);
      }
    },
  };
  const watched = new Proxy(original, handler);
  for (const place of places) trySet(place, watched);
}

function watchFile(number, scope) {
  for (const entry of functions.filter(({ path }) => path === files[number])) {
    try {
      watch(entry, scope);
    } catch {
      write({ function: entry.number, lost: "arguments" });
    }
  }
}

function offerRecorder(global) {
  if (global && !(Symbol.for(KEY) in global)) Object.defineProperty(global, Symbol.for(KEY), { value: watchFile });
}

function hookCommonJs() {
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (source, file, ...rest) {
    // tsx puts the whole file in a function.
    const ending = source.startsWith("__filename=") ? /\n\}\)\(\)(?=\s*(\/\/#.*\s*)?$)/ : undefined;
    return compile.call(this, withAddition(source, file, ending), file, ...rest);
  };
}

// jest and vitest compile each file themselves.
function hookRunners() {
  const { compileFunction, runInThisContext, Script } = vm;
  const inWrapper = (source, options) =>
    /\n\}\}(\);)?$/.test(String(source).slice(-6)) ? withAddition(source, options?.filename, /\n\}\}(\);)?$/) : source;
  vm.runInThisContext = (source, options) => runInThisContext(inWrapper(source, options), options);
  vm.compileFunction = (source, parameters, options) => {
    offerRecorder(options?.parsingContext);
    return compileFunction(withAddition(source, options?.filename), parameters, options);
  };
  vm.Script = new Proxy(Script, {
    construct: (target, [source, options], kind) => Reflect.construct(target, [inWrapper(source, options), options], kind),
  });
  const { runInContext } = Script.prototype;
  Script.prototype.runInContext = function (context, options) {
    offerRecorder(context);
    return runInContext.call(this, context, options);
  };
}

// A hook slows every import, so it is added only where Node itself may load a changed ES module.
function hookEsModules() {
  const hasOwnLoader = /\b(vitest|jest|npm|npx|pnpm|yarn|tsc|eslint)\b[^/]*$/.test(process.argv[1] ?? "");
  if (hasOwnLoader || process.env.VITEST || process.env.JEST_WORKER_ID || !isMainThread) return;
  if (!files.some((file) => /^\s*export\b/m.test(readFileSync(file, "utf8")))) return;
  if (Module.registerHooks) {
    Module.registerHooks({ load: (url, context, nextLoad) => withAdditionLoaded(url, nextLoad(url, context)) });
  } else {
    Module.register?.(pathToFileURL(join(__dirname, "loader.mjs")));
    // `require` of an ES module passes by those hooks, and reads each import by its URL.
    fs.readFileSync = (file, ...rest) => {
      const content = readFileSync(file, ...rest);
      const isForLoader = file instanceof URL && new Error().stack.includes("getSourceSync");
      return isForLoader ? Buffer.from(withAddition(content.toString(), file.href)) : content;
    };
  }
}

try {
  offerRecorder(globalThis);
  hookCommonJs();
  hookRunners();
  hookEsModules();
} catch {
  // The tests run all the same, and the functions are named as not compared.
}
