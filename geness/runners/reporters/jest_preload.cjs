// Node loads this ahead of every program in a check. In jest, it appends a record for each test to GENESS_JEST_REPORT.
// Each of jest's options for a report replaces the project's own setting. So this leaves those alone, and
// watches the function through which jest adds each file's result to its total.
const Module = require("node:module");
const shared = require("./records.cjs");
const selections = require("./selection.cjs");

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

/** Makes jest go on after a failure, and follow the selection. Returns whether it leaves out tests by their names. */
function adjust(config, selection, jestCore) {
  config.bail = 0;
  // Leaving out files would move the others from one shard to another.
  if (!selection || config.shard) return false;

  const { getTestPaths } = jestCore.SearchSource.prototype;
  jestCore.SearchSource.prototype.getTestPaths = async function (...values) {
    const found = await getTestPaths.apply(this, values);
    return { ...found, tests: selection.keep(found.tests, (test) => selection.needs(test.path)) };
  };
  config.passWithNoTests = true;
  if (config.coverageThreshold) selection.markAsPartial();
  config.coverageThreshold = undefined;

  if (config.testNamePattern) return false;
  config.testNamePattern = selection.namePattern(selections.escaped);
  return Boolean(config.testNamePattern);
}

function watchJest() {
  const selection = selections.load("jest");
  let selectsByName = false;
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

  function adjusting(original, importer) {
    return {
      ...original,
      async readConfigs(...values) {
        const configs = await original.readConfigs(...values);
        const globalConfig = { ...configs.globalConfig };
        selectsByName = adjust(globalConfig, selection, Module.createRequire(importer.filename)("@jest/core"));
        return { ...configs, globalConfig: Object.freeze(globalConfig) };
      },
    };
  }

  const load = Module._load;
  Module._load = function (request, importer) {
    const exports = load.apply(this, arguments);
    if (request === "jest-config" && importer?.filename?.includes("/@jest/core/")) return adjusting(exports, importer);
    return request === "@jest/test-result" ? watching(exports) : exports;
  };

  process.once("exit", () => {
    for (const [total, files] of recordsByTotal) {
      const reachedEveryFile = files.length >= total.numTotalTestSuites;
      const records = selectsByName ? selection.withUnselectedAsListed(files.flat()) : files.flat();
      shared.write(reportFile, reachedEveryFile ? records : shared.stoppedEarly(records));
    }
  });
}

if (reportFile && STARTS_JEST.test(process.argv[1] ?? "")) watchJest();
