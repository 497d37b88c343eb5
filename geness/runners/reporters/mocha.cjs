// A plugin for Mocha that appends a record for each test to GENESS_MOCHA_REPORT.
const { readFileSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const shared = require("./records.cjs");
const selections = require("./selection.cjs");

const DECLARES_TESTS = /\b(describe|context|suite|it|test)[.(]/;
// Hooks outside any suite, and `.only`, reach the tests of other files.
const AFFECTS_OTHER_FILES = /^(before|after|setup|teardown|suiteSetup|suiteTeardown)(Each)?\(|\.only\b/m;

const reportFile = shared.reportFile("GENESS_MOCHA_REPORT");
// Neither a parallel worker nor a Mocha that a test starts may report as well.
delete process.env.GENESS_MOCHA_REPORT;

const selection = reportFile && selections.load("mocha");
const records = new Map();
let runner;

function record(test, status, error) {
  // Each retry of a test is a copy of it.
  const key = test.retriedTest?.() ?? test;
  if (records.get(key)?.status === "failed") return;
  const name = test.titlePath().join(" > ");
  records.set(key, { file: test.file, name, status, error: error?.name, message: error?.message });
}

function isSelected(test) {
  return runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
}

/** A failing hook counts against the tests that it covers. A parallel run doesn't say which those are. */
function recordHookFailure(hook, error) {
  const covered = [];
  hook.parent?.eachTest?.((test) => {
    if (!test.isPending() && isSelected(test)) covered.push(test);
  });
  for (const test of covered) record(test, "failed", error);
  if (covered.length === 0) records.set(hook, { file: hook.file, name: "", status: "failed", message: error?.message });
}

function isNeeded(file) {
  if (selection.needs(file)) return true;
  const text = readFileSync(file, "utf8");
  return !DECLARES_TESTS.test(text) || AFFECTS_OTHER_FILES.test(text);
}

/** Mocha's program sets `files` once it has found them, and then loads them here or in parallel workers. */
function selectFiles(Mocha) {
  for (const method of ["loadFilesAsync", "run"]) {
    const original = Mocha.prototype[method];
    Mocha.prototype[method] = function (...values) {
      this.files = selection.keep(this.files, isNeeded);
      if (selection.isPartial()) this.options.failZero = false;
      return original.apply(this, values);
    };
  }
}

function clearBail(suite) {
  suite.bail(false);
  suite.suites.forEach(clearBail);
}

function goOnAfterFailures(Mocha) {
  const { run } = Mocha.prototype;
  Mocha.prototype.run = function (...values) {
    // A suite took this setting from its parent when it was declared, and parallel workers take it from the options.
    if (this.options.bail) clearBail(this.suite);
    this.options.bail = false;
    return run.apply(this, values);
  };
}

// Mocha calls this with its runner as `this`, once it has loaded the tests.
exports.mochaGlobalSetup = function () {
  runner = this;
  runner.on("pass", (test) => record(test, "passed"));
  runner.on("pending", (test) => record(test, "skipped"));
  runner.on("fail", (failed, error) => {
    if (failed.type === "test") record(failed, "failed", error);
    else recordHookFailure(failed, error);
  });
};

function writeReport() {
  if (!runner) {
    shared.write(reportFile, [{ name: "", status: "failed" }]);
    return;
  }
  const all = [...records.values()];
  shared.write(reportFile, all.length < runner.total ? shared.stoppedEarly(all) : all);
}

if (reportFile) {
  process.once("exit", writeReport);
  const program = realpathSync(process.argv[1]);
  const exported = createRequire(program)(program.replace(/\/(bin|lib\/cli)\/[^/]+$/, ""));
  const Mocha = exported.default ?? exported;
  goOnAfterFailures(Mocha);
  if (selection) selectFiles(Mocha);
}
