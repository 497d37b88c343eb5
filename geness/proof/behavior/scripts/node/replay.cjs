// Calls functions with the inputs in one file, and appends their outcomes to another. It runs only in a sealed check.
// A child process makes the calls. If it crashes or gets stuck, another goes on with the next function.
const { spawn } = require("node:child_process");
const { createHash } = require("node:crypto");
const { appendFileSync, readFileSync, writeSync } = require("node:fs");
const { resolve } = require("node:path");
const { types } = require("node:util");
const vm = require("node:vm");
const { className, decode, encode, isPlain } = require("./copies.cjs");
const { Display, MOST_YIELDED } = require("./display.cjs");
const { load } = require("./loading.cjs");

const MILLISECONDS_FOR_A_CALL = 250;
const SLOWEST_MACHINE = 6;
const MOST_HANGS = 3;
const LONGEST_TEXT = 1000;
const LONGEST_ARGUMENT = 50;
const PROGRESS = 3; // The child writes to this descriptor as it starts on each function.
const HANGS = Symbol("hangs");
const LIMITED_CALL = new vm.Script("genessCall()");

const [settingsFile, outputFile, firstPosition, childDeadline] = process.argv.slice(2);
const settings = JSON.parse(readFileSync(settingsFile, "utf8"));
const limitedContext = vm.createContext({});
let printed = "";

const digest = (...parts) => createHash("sha1").update(parts.join("\0")).digest("hex");
const shownAs = (value) => new Display(settings.ignored_attributes).text(value);

function write(entry, input, record) {
  appendFileSync(outputFile, `${JSON.stringify({ function: entry.number, input, ...record })}\n`);
}

function withinLimit(step) {
  limitedContext.genessCall = step;
  try {
    return LIMITED_CALL.runInContext(limitedContext, { timeout: MILLISECONDS_FOR_A_CALL });
  } catch (error) {
    throw error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? HANGS : error;
  }
}

async function awaitedWithinLimit(promise) {
  let timer;
  const limit = new Promise((_, reject) => (timer = setTimeout(reject, MILLISECONDS_FOR_A_CALL, HANGS)));
  return Promise.race([promise, limit]).finally(() => clearTimeout(timer));
}

// Returns what a module offers under a name, which may be a name that the function or class has only inside it.
function offered(module, name) {
  const all = [module, module.default].filter(Boolean).flatMap((holder) => [holder, ...Object.values(holder)]);
  if (name === "default") return module.default ?? module;
  return module[name] ?? all.find((each) => typeof each === "function" && each.name === name) ?? module.default?.[name];
}

function findFunction(module, name) {
  const [first, ...rest] = name.split(".");
  let holder = module.default ?? module;
  let found = offered(module, first) ?? (rest.length ? holder : undefined);
  for (const key of rest) {
    holder = found;
    found = holder?.prototype?.[key] ?? holder?.[key];
  }
  return typeof found === "function" ? { holder, found } : null;
}

function argumentsOf(entry, module, call, edits) {
  const copy = JSON.parse(entry.calls[call]);
  for (const [route, value] of edits) {
    route.slice(0, -1).reduce((holder, step) => holder[step], copy)[route.at(-1)] = value;
  }
  const findClass = (name) => offered(module, name);
  return { receiver: decode(copy.receiver, findClass), values: decode(copy.values, findClass) };
}

function callText(entry, receiver, values) {
  const brief = (value) => {
    const text = shownAs(value);
    const isLongObject = text.length > LONGEST_ARGUMENT && text.endsWith("}");
    return isLongObject ? `${className(value)} {…}`.trimStart() : text;
  };
  const callee = receiver ? `${brief(receiver)}.${entry.name.split(".").pop()}` : entry.name;
  return `${callee}(${values.map(brief).join(", ")})`.slice(0, LONGEST_TEXT);
}

async function resultOf(start, display) {
  let result = withinLimit(start);
  const isPromise = typeof result?.then === "function";
  if (isPromise) result = await awaitedWithinLimit(result);
  if (types.isGeneratorObject(result) && Symbol.asyncIterator in result) {
    const values = [];
    const drain = async () => {
      for await (const value of result) if (values.push(value) > MOST_YIELDED) break;
    };
    await awaitedWithinLimit(drain());
    return { text: display.yielded(values) };
  }
  const keys = result && typeof result === "object" && !Array.isArray(result) ? Object.keys(result) : [];
  return { text: withinLimit(() => display.text(result)), plain: plainOf(result), detail: digest(isPromise, keys) };
}

function plainOf(result) {
  try {
    const data = encode(result);
    return isPlain(data) ? [data] : [];
  } catch {
    return [];
  }
}

// A copied callback lacks the variables around it, and a copied object its private fields or the other version's.
function isFaultOfCopy(error, entry, call) {
  const lacksVariable = error instanceof ReferenceError && entry.calls[call].includes('{"function":');
  return lacksVariable || (error instanceof TypeError && /private (member|field|method)|Receiver must/.test(error.message));
}

async function outcome(entry, module, { holder, found }, call, edits) {
  const { receiver, values } = argumentsOf(entry, module, call, edits);
  const record = { call: callText(entry, receiver, values), kind: "returns" };
  const watched = [receiver, ...values];
  const before = watched.map(shownAs);
  const display = new Display(settings.ignored_attributes, true);
  const usage = process.cpuUsage();
  printed = "";
  try {
    Object.assign(record, await resultOf(() => found.apply(receiver ?? holder, values), display));
  } catch (error) {
    // A call that only waited, or that was kept waiting by a busy machine, might have finished.
    const wasBusy = process.cpuUsage(usage).user / 1000 > MILLISECONDS_FOR_A_CALL / 20;
    if (error === HANGS) return wasBusy ? { ...record, kind: "hangs", text: "does not finish" } : { kind: "limits" };
    if (isFaultOfCopy(error, entry, call)) return { kind: "arguments" };
    const name = (Object(error) === error && className(error)) || shownAs(error);
    Object.assign(record, { kind: "raises", text: `raises ${name}`, detail: digest(error?.message, error?.code) });
  }
  record.is_quick = process.cpuUsage(usage).user / 1000 < MILLISECONDS_FOR_A_CALL / 50;
  const effects = [];
  watched.map(shownAs).forEach((after, index) => {
    if (after !== before[index]) effects.push(`${index ? `argument ${index}` : "this"} becomes ${after}`);
  });
  if (printed) effects.push(`it prints ${shownAs(printed)}`);
  if (effects.length && record.kind === "returns") {
    record.text = [record.text, ...effects].slice(record.text === "undefined" ? 1 : 0).join(", and ");
    record.plain = [];
  }
  const text = record.text.slice(0, LONGEST_TEXT);
  return { ...record, text, digest: digest(record.text), is_partial: display.isPartial };
}

async function callAll(entry, module, milliseconds) {
  const target = findFunction(module, entry.name);
  if (!target) return write(entry, -1, { kind: "unreachable" });
  const deadline = performance.now() + milliseconds;
  // Counting the time spent computing gives a busy machine the same inputs as a quiet one.
  const usage = process.cpuUsage();
  let hangs = 0;
  for (const [index, call, edits] of entry.inputs) {
    const record = await outcome(entry, module, target, call, edits).catch(() => ({ kind: "arguments" }));
    write(entry, index, record);
    if (["hangs", "limits"].includes(record.kind)) hangs += 1;
    const isSpent = process.cpuUsage(usage).user / 1e6 > entry.seconds;
    if (hangs === MOST_HANGS || isSpent || performance.now() > deadline) break;
  }
}

async function makeCalls(first, deadline) {
  const root = process.cwd();
  process.chdir(settings.context.folder || ".");
  process.env.NODE_ENV ??= "test";
  process.stdout.write = (text) => Boolean((printed += text));
  process.on("uncaughtException", () => {});
  for (const [position, entry] of settings.functions.entries()) {
    if (position < first) continue;
    writeSync(PROGRESS, `${position} ${deadline - Date.now()}\n`);
    const module = await load(resolve(root, entry.path), settings.context.is_vitest).catch(() => null);
    // Most functions need far less than their share, so each may take a little more.
    const share = (2 * (deadline - Date.now())) / (settings.functions.length - position + 1);
    const milliseconds = Math.max(Math.min(entry.seconds * 1000 * SLOWEST_MACHINE, share), 10);
    writeSync(PROGRESS, `${position} ${milliseconds + 2000}\n`);
    if (module) await callAll(entry, module, milliseconds).catch(() => write(entry, -1, { kind: "unreachable" }));
    else write(entry, -1, { kind: "unloadable" });
  }
  process.exit();
}

// Returns the position of the last function that the child started on.
function runChild(first, deadline) {
  const words = ["--max-old-space-size=1024", __filename, settingsFile, outputFile, first, deadline];
  const child = spawn(process.execPath, words, { stdio: ["ignore", "ignore", "ignore", "pipe"] });
  const end = () => child.kill("SIGKILL");
  let timer = setTimeout(end, deadline - Date.now());
  let position = first;
  child.stdio[PROGRESS].on("data", (data) => {
    const [started, milliseconds] = String(data).trim().split("\n").pop().split(" ").map(Number);
    position = started;
    clearTimeout(timer);
    timer = setTimeout(end, milliseconds);
  });
  return new Promise((done) => child.on("close", () => done(position))).finally(() => clearTimeout(timer));
}

async function supervise() {
  const deadline = Date.now() + settings.seconds * 1000;
  let next = 0;
  while (next < settings.functions.length && Date.now() < deadline) next = (await runChild(next, deadline)) + 1;
}

if (firstPosition === undefined) supervise();
else makeCalls(Number(firstPosition), Number(childDeadline));
