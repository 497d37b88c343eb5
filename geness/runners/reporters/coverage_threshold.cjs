// Node loads this ahead of every program in a selected run. It keeps c8 and nyc from failing a run that left out tests.
const Module = require("node:module");
const shared = require("./records.cjs");

const COVERAGE_PROGRAM = /\/(c8|nyc)(\.js)?$/;

function skipInPartialRun(owner, method, selection) {
  if (!owner || !Object.hasOwn(owner, method)) return;
  const original = owner[method];
  owner[method] = async function (...values) {
    if (!selection.isPartial()) return original.apply(this, values);
  };
}

if (shared.reportFile("GENESS_SELECTION") && COVERAGE_PROGRAM.test(process.argv[1] ?? "")) {
  const selection = require("./selection.cjs").load("coverage");
  const load = Module._load;
  Module._load = function () {
    const exports = load.apply(this, arguments);
    skipInPartialRun(exports, "checkCoverages", selection);
    if (typeof exports === "function") skipInPartialRun(exports.prototype, "checkCoverage", selection);
    return exports;
  };
}
