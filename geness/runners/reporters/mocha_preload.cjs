// Node loads this ahead of every program in a check. In Mocha, it adds Geness's plugin to the command line.
// A reporter would replace the project's own, because Mocha takes only one.
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { realpathSync } = require("node:fs");
const shared = require("./records.cjs");

const MOCHA_PROGRAM = /\/(\.bin|mocha\/bin)\/_?mocha(\.js)?$/;

/** The plugin is a global fixture, which Mocha has had since version 8.2. */
function hasGlobalFixtures(program) {
  try {
    const { version } = createRequire(realpathSync(program))("../package.json");
    const [major, minor] = version.split(".").map(Number);
    return major > 8 || (major === 8 && minor >= 2);
  } catch {
    return false;
  }
}

const [, program = "", subcommand] = process.argv;
const runsTests = MOCHA_PROGRAM.test(program) && subcommand !== "init";

if (shared.reportFile("GENESS_MOCHA_REPORT") && runsTests && hasGlobalFixtures(program)) {
  shared.addArgument(`--require=${join(__dirname, "mocha.cjs")}`);
}
