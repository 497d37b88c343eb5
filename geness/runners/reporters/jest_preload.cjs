// Node loads this ahead of every program in a check. In jest, it appends a record for each test to GENESS_JEST_REPORT.
// Each of jest's options for a report replaces the project's own setting. So this leaves the options alone, and
// watches the function through which jest adds each file's result to its total.
const Module = require("node:module");
const shared = require("./records.cjs");

const STARTS_JEST = /\b(jest|react-scripts|craco|vue-cli-service)\b/;

const reportFile = shared.reportFile("GENESS_JEST_REPORT");

function recordsOf(result) {
  const file = result.testFilePath;
  const records = result.testResults.map((test) => ({
    file,
    name: test.fullName || "<anonymous>",
    status: ["passed", "failed"].includes(test.status) ? test.status : "skipped",
    message: test.failureMessages?.join("\n"),
  }));
  if (!result.testExecError) return records;
  return shared.withSharedFailure(records, file, result.testExecError);
}

function watchResults() {
  const recordsByTotal = new Map();

  function watching(original) {
    return {
      ...original,
      addResult(total, result) {
        if (!recordsByTotal.has(total)) recordsByTotal.set(total, []);
        recordsByTotal.get(total).push(recordsOf(result));
        return original.addResult(total, result);
      },
    };
  }

  const load = Module._load;
  Module._load = function (request) {
    const exports = load.apply(this, arguments);
    return request === "@jest/test-result" ? watching(exports) : exports;
  };

  process.once("exit", () => {
    for (const [total, files] of recordsByTotal) {
      const reachedEveryFile = files.length >= total.numTotalTestSuites;
      shared.write(reportFile, reachedEveryFile ? files.flat() : shared.stoppedEarly(files.flat()));
    }
  });
}

if (reportFile && STARTS_JEST.test(process.argv[1] ?? "")) watchResults();
