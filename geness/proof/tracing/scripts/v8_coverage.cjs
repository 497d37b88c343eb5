// Node loads this ahead of every program in a traced check. It has V8 count the blocks of code that run, and saves the
// counts of the changed files in the folder GENESS_V8_COVERAGE, where javascript.py reads them. It changes no code.
const fs = require("node:fs");
const { dirname, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread, threadId } = require("node:worker_threads");

// The tests may replace these with mocks.
const { appendFileSync, existsSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } = fs;

// These run no code of the project's, and counting would only slow them.
const OTHER_TOOLS = /\/(npm|npx|pnpm|yarn|corepack|turbo|tsc|eslint|prettier|c8|nyc)(-cli|-[\d.]+)?(\.[cm]?js)?$/;
const MAP_COMMENT = /\/\/# sourceMappingURL=(\S+)/g;
// V8 keeps all code alive while it counts, and jest runs many files in one process.
const FILES_BETWEEN_RESTARTS = 10;

const folder = process.env.GENESS_V8_COVERAGE;
const program = process.argv[1] ?? "";
const ownName = `${process.pid}-${threadId}-${process.hrtime.bigint()}`;
let settings;
// The number of each changed file, by its path.
let changedFiles;
// The source maps of changed files that vitest keeps apart from their scripts, as it has since version 5.
const separateMaps = new Map();

const isProjectsOwn = (path) => path.startsWith(`${settings.root}/`) && !path.includes("/node_modules/");

/** V8 has one set of counts, and taking them resets them. So where the project counts too, its counts are shared. */
class Counter {
  isStarted = false;
  projectIsCounting = false;

  /** `onCounts` is called with counts that were taken for the project's sake. */
  constructor(onCounts) {
    const { Session } = require("node:inspector");
    const { post } = Session.prototype;
    const session = new Session();
    this.nodesFolder = process.env.NODE_V8_COVERAGE;
    this.send = (method, parameters) => {
      let answer;
      post.call(session, method, parameters, (_, result) => (answer = result));
      return answer;
    };
    this.session = session;

    const counter = this;
    Session.prototype.post = function (method, ...rest) {
      const starts = method === "Profiler.startPreciseCoverage";
      const stops = method === "Profiler.stopPreciseCoverage" || method === "Profiler.disable";
      if (starts || stops) onCounts(counter.take());
      let counts;
      if (method === "Profiler.takePreciseCoverage" && typeof rest.at(-1) === "function") {
        const callback = rest.pop();
        rest.push((error, result) => callback(error, (counts = result)));
      }
      const returned = post.call(this, method, ...rest);
      if (counts) onCounts(counts.result);
      if (starts || stops) counter.projectIsCounting = starts;
      if (stops && counter.isStarted) counter.start();
      return returned;
    };
  }

  start() {
    if (!this.isStarted) this.session.connect();
    this.isStarted = true;
    if (this.projectIsCounting || this.nodesFolder) return;
    this.send("Profiler.enable");
    this.send("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  restart() {
    if (this.projectIsCounting || this.nodesFolder) return;
    this.send("Profiler.stopPreciseCoverage");
    this.start();
  }

  take() {
    if (!this.isStarted || this.projectIsCounting) return [];
    return this.nodesFolder ? this.takeThroughNode() : this.send("Profiler.takePreciseCoverage").result;
  }

  /** Node then writes two files for this process in place of one, and whatever reads them adds them up. */
  takeThroughNode() {
    require("node:v8").takeCoverage();
    const isOwn = (name) => name.startsWith(`coverage-${process.pid}-`) && name.endsWith(`-${threadId}.json`);
    const newest = readdirSync(this.nodesFolder).filter(isOwn).sort().at(-1);
    // A file is named by the millisecond, and the next one must not replace it.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    return JSON.parse(readFileSync(join(this.nodesFolder, newest), "utf8")).result;
  }

  textsOf(scripts) {
    if (!this.isStarted) this.start();
    this.send("Debugger.enable");
    const texts = scripts.map(({ scriptId }) => this.send("Debugger.getScriptSource", { scriptId }).scriptSource);
    this.send("Debugger.disable");
    return texts;
  }
}

function pathOf(url) {
  if (url.startsWith("file://")) return fileURLToPath(url);
  return url.startsWith("/") ? url : undefined;
}

/** A file that was built during this check may stand for a changed file. One that was built earlier is stale. */
function isWanted(path) {
  if (changedFiles.has(path)) return true;
  return isProjectsOwn(path) && statSync(path, { throwIfNoEntry: false })?.mtimeMs >= settings.startedAt;
}

function sourceMapOf(path, text) {
  const url = [...text.matchAll(MAP_COMMENT)].at(-1)?.[1] ?? "";
  const inline = url.startsWith("data:") ? Buffer.from(url.split(",").at(-1), "base64") : undefined;
  const known = separateMaps.get(path) ?? inline;
  const file = known ? path : resolve(dirname(path), url);
  try {
    const json = known ?? readFileSync(file);
    const { sources, sourceRoot, mappings } = JSON.parse(json);
    return { map: { sources, sourceRoot, mappings }, mapFolder: dirname(file) };
  } catch {
    return { mapFolder: dirname(path) };
  }
}

/**
 * Names a script by its file and its length, so that all processes share one copy of its text. Asking V8 for the text
 * takes longer than a small test file does. The length is known only in the counts that include the script's start.
 */
function nameOf(script) {
  const [first] = script.functions;
  const isWhole = first.functionName === "" && first.ranges[0].startOffset === 0;
  const version = isWhole ? first.ranges[0].endOffset : `${ownName}-${script.scriptId}`;
  return `${changedFiles.get(script.path) ?? `built${statSync(script.path).ino}`}-${version}`;
}

const fileOfScript = (name) => join(folder, `${name}.script`);

function saveScript(name, path, text) {
  writeFileSync(join(folder, ownName), JSON.stringify({ path, text, ...sourceMapOf(path, text) }));
  renameSync(join(folder, ownName), fileOfScript(name));
}

function rangesOf(script) {
  const ranges = script.functions.flatMap((each) => each.ranges);
  return JSON.stringify(ranges.map(({ startOffset, endOffset, count }) => [startOffset, endOffset, count && 1]));
}

/** While this file exists, the trace is taken to be incomplete. */
const unfinishedMark = () => join(folder, `${ownName}.unfinished`);

class Recorder {
  // What is running now. `isIsolated` says that no module is shared with another test file.
  context = () => ({ ranTests: false, isIsolated: false });
  isWantedByPath = new Map();
  nameById = new Map();
  hasFailed = false;

  constructor() {
    this.counter = new Counter((scripts) => this.safely(() => this.save(scripts)));
  }

  /** A fault in tracing must not fail a test. */
  safely(action) {
    try {
      action();
    } catch {
      this.hasFailed = true;
      try {
        writeFileSync(unfinishedMark(), "");
      } catch {}
    }
  }

  record() {
    this.safely(() => this.save(this.counter.take()));
  }

  save(counted) {
    const loaded = [];
    const wanted = [];
    for (const script of counted) {
      const path = pathOf(script.url);
      if (!path) continue;
      if (!this.isWantedByPath.has(path)) {
        this.isWantedByPath.set(path, isWanted(path));
        loaded.push(path);
      }
      if (!this.isWantedByPath.get(path)) continue;
      if (!this.nameById.has(script.scriptId)) this.nameById.set(script.scriptId, nameOf({ ...script, path }));
      wanted.push({ ...script, path, name: this.nameById.get(script.scriptId) });
    }
    const unsaved = wanted.filter(({ name }) => !existsSync(fileOfScript(name)));
    const texts = unsaved.length > 0 ? this.counter.textsOf(unsaved) : [];
    unsaved.forEach(({ name, path }, index) => saveScript(name, path, texts[index]));
    const scripts = wanted.map((script) => [script.name, rangesOf(script)]);
    appendFileSync(join(folder, `${ownName}.jsonl`), `${JSON.stringify({ ...this.context(), loaded, scripts })}\n`);
  }
}

/** Counts from now until the process exits. One that is killed first leaves its mark behind. */
function watchProcess(recorder) {
  const isMocha = /\/_?mocha(\.js)?$|\/mocha\/lib\//.test(program);
  if (isMocha) recorder.context = () => ({ ranTests: true, isIsolated: false });
  if (process.env.NODE_TEST_CONTEXT) {
    // Node runs each test file in a process of its own, and the programs that a test starts inherit the variable.
    const testFile = (process.env.GENESS_TRACED_TEST ??= resolve(program));
    recorder.context = () => ({ testFile, ranTests: true, isIsolated: true });
  }
  if (isMocha || !program.includes("/node_modules/")) writeFileSync(unfinishedMark(), "");
  recorder.counter.start();
  process.on("exit", () => {
    recorder.record();
    if (!recorder.hasFailed) rmSync(unfinishedMark(), { force: true });
  });
}

/** jest has a runtime for each test file, and tears it down at the file's end. */
function watchJest(recorder) {
  const Module = require("node:module");
  const load = Module._load;
  const outsideTests = recorder.context;
  const watched = new WeakSet();
  let files = 0;

  function watch(runtime) {
    watched.add(runtime);
    const { requireInternalModule, teardown } = runtime;
    let current;
    runtime.requireInternalModule = function (...values) {
      if (current !== this && this._testPath) {
        current = this;
        // What ran so far, such as a global set-up, belongs to no test file.
        if (files === 0 && recorder.counter.isStarted) recorder.record();
        if (files % FILES_BETWEEN_RESTARTS === 0) recorder.safely(() => recorder.counter.restart());
        files += 1;
        recorder.context = () => ({ testFile: this._testPath, ranTests: true, isIsolated: true });
      }
      return requireInternalModule.apply(this, values);
    };
    runtime.teardown = function (...values) {
      if (current === this) recorder.record();
      current = undefined;
      recorder.context = outsideTests;
      return teardown.apply(this, values);
    };
  }

  Module._load = function (request) {
    const exports = load.apply(this, arguments);
    const runtime = /(^|\/)jest-runtime(\/build\/index\.js)?$/.test(request) && exports.default?.prototype;
    if (runtime && !watched.has(runtime)) watch(runtime);
    return exports;
  };
}

/** A worker of vitest is ended without warning. It runs modules through `vm`, and clears `current` after each file. */
function watchVitest(recorder) {
  const vm = require("node:vm");
  const { runInThisContext } = vm;
  const watched = new WeakSet();

  function watch(state) {
    watched.add(state);
    const isIsolated = [state.config, state.config.poolOptions?.[state.ctx.pool]].every(
      (options) => options?.isolate !== false && !options?.singleFork && !options?.singleThread,
    );
    recorder.context = () => ({ testFile: state.filepath, ranTests: true, isIsolated });
    if (!recorder.counter.isStarted) recorder.counter.start();
    let { current } = state;
    Object.defineProperty(state, "current", {
      configurable: true,
      enumerable: true,
      get: () => current,
      set(task) {
        current = task;
        if (task === undefined) recorder.record();
      },
    });
  }

  vm.runInThisContext = function (...values) {
    const state = globalThis.__vitest_worker__;
    if (state && !watched.has(state)) recorder.safely(() => watch(state));
    const path = values[1]?.filename;
    if (changedFiles.has(path)) separateMaps.set(path, state?.evaluatedModules?.getModuleById?.(path)?.meta?.sourceMap);
    return runInThisContext.apply(this, values);
  };
}

function main() {
  settings = JSON.parse(readFileSync(join(folder, "settings.json"), "utf8"));
  changedFiles = new Map(settings.files.map((file, number) => [join(settings.root, file), number]));
  const recorder = new Recorder();
  const isVitestWorker = process.env.VITEST && /\/(tinypool|vitest\/dist\/workers)\//.test(program);
  if (!isMainThread || isVitestWorker) {
    watchVitest(recorder);
  } else {
    recorder.safely(() => watchProcess(recorder));
    if (/\b(jest|react-scripts|craco|vue-cli-service)\b/.test(program)) watchJest(recorder);
  }
  if (!isMainThread) {
    // A thread of the project's own is not traced. Its script is known only after this one has run.
    const markIfProjectsOwn = () => isProjectsOwn(process.argv[1] ?? "") && writeFileSync(unfinishedMark(), "");
    setImmediate(() => recorder.safely(markIfProjectsOwn));
  }
}

const onlyStartsTests = process.execArgv.includes("--test") && !process.env.NODE_TEST_CONTEXT;

// A process may outlive the check, and with it the folder.
if (folder && existsSync(folder) && process.features.inspector && !onlyStartsTests && !OTHER_TOOLS.test(program)) main();
