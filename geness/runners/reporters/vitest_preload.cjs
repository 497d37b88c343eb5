// Node loads this ahead of every program in a check. In vitest, it adds Geness's reporter to the command line.
const { join } = require("node:path");
const shared = require("./records.cjs");

const VITEST_PROGRAM = /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/;
const RUNS_NO_TESTS = ["list", "bench", "init", "complete"];

const [, program = "", subcommand] = process.argv;

if (shared.reportFile("GENESS_VITEST_REPORT") && VITEST_PROGRAM.test(program) && !RUNS_NO_TESTS.includes(subcommand)) {
  shared.addArgument(`--reporter=${join(__dirname, "vitest.mjs")}`);
}
