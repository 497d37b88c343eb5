// A reporter for vitest, which appends a record for each test to GENESS_VITEST_REPORT.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const shared = createRequire(import.meta.url)("./records.cjs");

// vitest also marks a test as skipped when a hook before it fails, so declared skips are noted before any test runs.
const declaredSkips = new Set();

export default class GenessReporter {
  async onInit(vitest) {
    this.vitest = vitest;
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

  // Of each pair of methods below, vitest 2 calls the first, vitest 4 the second, and vitest 3 both.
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
    const records = files.flatMap((file) => recordsOf(file, file, []));
    const failures = records.filter((record) => record.status === "failed").length;
    const { bail } = this.vitest.config;
    const stopped = bail > 0 && failures >= bail;
    shared.write(process.env.GENESS_VITEST_REPORT, stopped ? shared.stoppedEarly(records) : records);
  }
}

async function configuredReporters(vitest) {
  const configured = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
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
  const { resolve } = createRequire(realpathSync(process.argv[1]));
  const importOwn = (module) => import(/* @vite-ignore */ pathToFileURL(resolve(module)).href);
  const builtIn = (await importOwn("vitest/node")).ReportersMap ?? (await importOwn("vitest/reporters")).ReportersMap;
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
  return []; // The run ended before this test had a result.
}

function noteDeclaredSkips(task) {
  if (task.mode === "skip" || task.mode === "todo") declaredSkips.add(task.id);
  task.tasks?.forEach(noteDeclaredSkips);
}
