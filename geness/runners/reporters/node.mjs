// A reporter for Node's test runner, which appends a record for each test to GENESS_NODE_REPORT.
// When it is imported with "?echo", it also prints what the default reporter would have printed.
import { ChildProcess } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { Readable } from "node:stream";
import { spec, tap } from "node:test/reporters";
import { fileURLToPath } from "node:url";
import shared from "./records.cjs";
import selections from "./selection.cjs";

const reportFile = shared.reportFile("GENESS_NODE_REPORT");
const selection = reportFile && selections.load("node");
const leftOutFiles = new Set();

const stemOf = (path) => basename(path).replace(/\.[^.]+$/, "");

/**
 * Node gives as a test's file the place where it is declared. That may be the source from which the file that runs was
 * compiled, or a helper that it imports.
 */
function isNeeded(path) {
  if (selection.needs(path)) return true;
  const stems = [...selection.needed].filter((file) => /\.[cm]?[jt]sx?$/.test(file)).map(stemOf);
  if (stems.includes(stemOf(path))) return true;
  const text = readFileSync(path, "utf8");
  return stems.some((stem) => new RegExp(`/${selections.escaped(stem)}(\\.\\w+)?["']`).test(text));
}

/** Node starts a process for each test file. For a file that isn't needed, an empty shell is far cheaper. */
function selectFiles() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const runsTestFile = options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const file = resolve(options.cwd ?? "", options.args.at(-1));
    if (!runsTestFile || !existsSync(file) || isNeeded(file)) return spawn.call(this, options);
    leftOutFiles.add(file);
    selection.markAsPartial();
    return spawn.call(this, { ...options, file: "/bin/sh", args: ["sh", "-c", ""] });
  };
}

/** Node fails a run by setting the exit code, and tells of the threshold that wasn't met in a diagnostic. */
function liftThreshold(events) {
  const missesThreshold = events.some(({ data }) => /coverage does not meet threshold/.test(data.message ?? ""));
  const hasFailure = events.some(({ type }) => type === "test:fail");
  if (missesThreshold && !hasFailure && selection.isPartial()) process.exitCode = 0;
}

if (selection) selectFiles();

/** Gathers results, which Node reports for a test's subtests before it does for the test itself. */
class Results {
  byDepth = [[]];

  get records() {
    return this.byDepth.flat();
  }

  add({ type, data }) {
    const children = this.byDepth.splice(data.nesting + 1).flat();
    const siblings = (this.byDepth[data.nesting] ??= []);
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    const error = data.details?.error?.cause ?? data.details?.error;
    const own = { file, name: data.name, status: statusOf(type, data), error: error?.name, message: error?.message };

    if (resolve(data.name) === (file ?? data.name)) {
      this.addFile({ ...own, file: resolve(data.name), name: "" }, children, error);
      return;
    }
    let nested = children.map((child) => ({ ...child, name: child.name && `${data.name} > ${child.name}` }));
    if (data.details?.type !== "suite" || (own.status === "skipped" && children.length === 0)) {
      nested.push(own);
    } else if (own.status === "failed") {
      nested = shared.withSharedFailure(nested, file, error);
    }
    for (const record of nested) siblings.push(record);
  }

  /** Node reports a file as a whole if it ran no test, or if its process failed outside any test. */
  addFile(own, children, error) {
    const all = [...this.records, ...children];
    const others = all.filter((record) => record.file !== own.file);
    let tests = all.filter((record) => record.file === own.file);
    if (own.status === "failed") {
      const crashedMidway = tests.length > 0;
      tests = shared.withSharedFailure(tests, own.file, error);
      if (crashedMidway) tests = shared.stoppedEarly(tests);
    } else if (tests.length === 0 && children.length === 0) {
      tests = [own];
    }
    this.byDepth = [[...others, ...tests]];
  }
}

function statusOf(type, data) {
  if (data.skip || data.todo) return "skipped";
  return type === "test:pass" ? "passed" : "failed";
}

async function* recorded(events) {
  const results = new Results();
  if (reportFile) process.once("exit", () => shared.write(reportFile, results.records));
  const verdicts = [];
  if (selection) process.once("exit", () => liftThreshold(verdicts));
  for await (const event of events) {
    if (event.data?.name && leftOutFiles.has(resolve(event.data.name))) continue;
    if (event.type === "test:fail" || event.type === "test:diagnostic") verdicts.push(event);
    if (event.type === "test:pass" || event.type === "test:fail") results.add(event);
    yield event;
  }
}

export default async function* (events) {
  if (import.meta.url.endsWith("?echo")) {
    const defaultReporter = parseInt(process.versions.node) < 23 ? tap : new spec();
    yield* Readable.from(recorded(events)).compose(defaultReporter);
  } else {
    for await (const _ of recorded(events));
  }
}
