// A plugin for Mocha that appends a record for each test to GENESS_MOCHA_REPORT.
const shared = require("./records.cjs");

const reportFile = shared.reportFile("GENESS_MOCHA_REPORT");
// Neither a parallel worker nor a Mocha that a test starts may report as well.
delete process.env.GENESS_MOCHA_REPORT;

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

if (reportFile) process.once("exit", writeReport);
