// A reporter for vitest, which appends a record for each test to GENESS_VITEST_REPORT.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
const shared = require("./records.cjs");
const selections = require("./selection.cjs");

// vitest also marks a test as skipped when a hook before it fails, so declared skips are noted before any test runs.
const declaredSkips = new Set();

export default class GenessReporter {
  async onInit(vitest) {
    this.vitest = vitest;
    const projects = vitest.projects ?? [];
    for (const { config } of [vitest, ...projects]) config.bail = 0;
    // Leaving out files would move the others from one shard to another.
    this.selection = vitest.config.shard ? undefined : selections.load("vitest");
    if (this.selection) {
      selectFiles(vitest, projects, this.selection);
      liftThresholds(vitest, this.selection);
      this.selectsByName = selectNames(vitest, projects, this.selection);
    }

    if (vitest.reporters.length > 1) return;
    // A reporter on the command line replaces those of the project's config, so they are put back here.
    try {
      for (const reporter of await configuredReporters(vitest)) {
        vitest.reporters.push(reporter);
        await reporter.onInit?.(vitest);
      }
    } catch (error) {
      throw new Error("GENESS_VITEST_REPORT cannot be written beside this project's reporters.", { cause: error });
    }
  }

  // Of each pair of methods below, vitest 2 calls the first, vitest 4 and later the second, and vitest 3 both.
  onCollected(files = []) {
    files.forEach(noteDeclaredSkips);
  }

  onTestModuleCollected(module) {
    noteDeclaredSkips(module.task);
  }

  onFinished() {
    this.write();
  }

  onTestRunEnd() {
    this.write();
  }

  write() {
    if (this.written) return;
    this.written = true;
    const files = this.vitest.state.getFiles();
    let records = files.flatMap((file) => recordsOf(file, file, []));
    const reachedEveryTest = records.every((record) => record.status);
    records = records.filter((record) => record.status);
    if (this.selectsByName) records = this.selection.withUnselectedAsListed(records);
    shared.write(process.env.GENESS_VITEST_REPORT, reachedEveryTest ? records : shared.stoppedEarly(records));
  }
}

function selectFiles(vitest, projects, selection) {
  const { passWithNoTests } = vitest.config;
  let count = 0;
  function narrowed(paths) {
    const kept = selection.keep(paths, (path) => selection.needs(path));
    count += kept.length;
    // The option also lets a file with no tests pass, so it is set only while no file is kept.
    vitest.config.passWithNoTests = passWithNoTests || (count === 0 && selection.isPartial());
    return kept;
  }
  for (const project of projects) {
    const glob = project.globTestFiles.bind(project);
    project.globTestFiles = async (...values) => {
      const found = await glob(...values);
      if (Array.isArray(found)) return narrowed(found); // This is what vitest 2.0 and earlier return.
      return { ...found, testFiles: narrowed(found.testFiles), typecheckTestFiles: narrowed(found.typecheckTestFiles) };
    };
  }
}

function liftThresholds(vitest, selection) {
  const { coverage } = vitest.config;
  if (!coverage?.enabled || !coverage.thresholds) return;
  selection.markAsPartial();
  coverage.thresholds = undefined;
  if (vitest.coverageProvider?.options) vitest.coverageProvider.options.thresholds = undefined;
}

/** Returns whether vitest now skips the tests that aren't selected. */
function selectNames(vitest, projects, selection) {
  const configs = [vitest.config, ...projects.map((project) => project.config)];
  if (configs.some((config) => config.testNamePattern)) return false;
  // A name may start with its project, which vitest doesn't match. Versions differ in how they join titles.
  const patternOfName = (name) => selections.escaped(name.replace(/^\[.*?\] /, "")).replaceAll(" > ", "(?: > | )");
  const pattern = selection.namePattern(patternOfName);
  if (!pattern) return false;
  for (const config of configs) config.testNamePattern = new RegExp(pattern);
  return true;
}

function importFromVitest(module) {
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  return import(/* @vite-ignore */ pathToFileURL(resolve(module)).href);
}

async function projectsTestConfig(vitest) {
  const { config } = vitest.vite ?? vitest.server;
  if (config.test !== vitest.config) return config.test;
  // Since vitest 5, the command line overwrites the config that was loaded, so the file is read again.
  if (!config.configFile) return undefined;
  const { loadConfigFromFile } = await importFromVitest("vite");
  const loaded = await loadConfigFromFile({ command: "serve", mode: config.mode }, config.configFile, config.root);
  return loaded?.config.test;
}

async function configuredReporters(vitest) {
  const configured = [(await projectsTestConfig(vitest))?.reporters ?? []].flat();
  if (configured.length === 0) configured.push("default");
  const reporters = [];
  for (const entry of configured) {
    const [reporter, options = {}] = [entry].flat();
    if (typeof reporter === "string") {
      const Reporter = await reporterClass(vitest, reporter);
      reporters.push(new Reporter(options));
    } else {
      reporters.push(reporter);
    }
  }
  return reporters;
}

async function reporterClass(vitest, name) {
  const builtIn =
    (await importFromVitest("vitest/node")).ReportersMap ?? (await importFromVitest("vitest/reporters")).ReportersMap;
  if (name in builtIn) return builtIn[name];
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const module = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return module.default;
}

/** Returns the records of a file, a suite or a test. `hookError` is the failure of a hook around it. */
function recordsOf(task, file, titles, hookError) {
  const error = task.result?.errors?.[0];
  if (!task.tasks) return testRecords(task, file, titles, error ?? hookError);
  const records = task.tasks.flatMap((child) => recordsOf(child, file, [...titles, child.name], error ?? hookError));
  return error ? shared.withSharedFailure(records, file.filepath, error) : records;
}

function testRecords(test, file, titles, error) {
  const project = file.projectName ? `[${file.projectName}] ` : "";
  const record = { file: file.filepath, name: project + (titles.join(" > ") || "<anonymous>") };
  const state = test.result?.state;
  if (state === "pass") return [{ ...record, status: "passed" }];
  if (state === "fail" || (error && !declaredSkips.has(test.id))) {
    return [{ ...record, status: "failed", error: error?.name, message: error?.message }];
  }
  if (state === "skip" || declaredSkips.has(test.id)) return [{ ...record, status: "skipped" }];
  return [record]; // The run ended before this test had a result.
}

function noteDeclaredSkips(task) {
  if (task.mode === "skip" || task.mode === "todo") declaredSkips.add(task.id);
  task.tasks?.forEach(noteDeclaredSkips);
}
