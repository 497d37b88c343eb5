// Node loads this ahead of every program in a check. It makes Turborepo go on after one package's task has failed.
const [, program = "", subcommand = ""] = process.argv;

// Turborepo takes any word that isn't one of its own commands for a task, and only `run` and tasks have the option.
const runsTests = /\/turbo$/.test(program) && /^(run$|test)/.test(subcommand);

if (runsTests && !process.argv.some((argument) => argument.startsWith("--continue"))) {
  require("./records.cjs").addArgument("--continue");
}
