// What the reporters for Node's runner, vitest, jest and Mocha share. formats/records.py describes and reads the records.
const { appendFileSync } = require("node:fs");

// Each runner sets one of these for its tests. A runner that a test starts is no part of the check's report.
const SET_INSIDE_A_TEST = ["PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT", "VITEST_WORKER_ID", "JEST_WORKER_ID"];

/** Returns the file that this process reports to, or undefined if it should not report. */
exports.reportFile = function (variable) {
  const insideATest = SET_INSIDE_A_TEST.some((name) => process.env[name]);
  return insideATest ? undefined : process.env[variable];
};

/** Adds an option to this program's own command line, ahead of the arguments that it only passes on. */
exports.addArgument = function (argument) {
  const separator = process.argv.indexOf("--");
  process.argv.splice(separator === -1 ? process.argv.length : separator, 0, argument);
};

exports.write = function (file, records) {
  const lines = records.map((record) => JSON.stringify(record) + "\n");
  appendFileSync(file, lines.join(""));
};

/**
 * Lays the failure of a hook, a suite or a file on the tests that it covers. An entry of its own would disappear
 * when the failure is mended, and would then look like a test that no longer runs.
 */
exports.withSharedFailure = function (records, file, error) {
  if (records.some((record) => record.status === "failed")) return records;
  const failure = { status: "failed", error: error?.name, message: error?.message };
  if (!records.some((record) => record.status === "passed")) return [...records, { file, name: "", ...failure }];
  return records.map((record) => (record.status === "passed" ? { ...record, ...failure } : record));
};

/** Marks the failures of a run that did not reach all of its tests. */
exports.stoppedEarly = function (records) {
  return records.map((record) => ({ ...record, stopped_run: record.status === "failed" }));
};
