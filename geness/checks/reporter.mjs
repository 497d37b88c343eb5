// A reporter for Node's test runner. It appends each test to GENESS_NODE_REPORT as a line of JSON.
// Imported with "?echo", it also prints what the default reporter would have printed.
import { appendFileSync } from "node:fs";
import { Readable } from "node:stream";
import { spec, tap } from "node:test/reporters";

const report = process.env.PYTEST_CURRENT_TEST ? null : process.env.GENESS_NODE_REPORT;

function record({ type, data }) {
  const skipped = Boolean(data.skip || data.todo);
  const failure = data.details?.error?.cause ?? data.details?.error;
  if (data.details?.type === "suite" && !skipped && type === "test:pass") return;
  if (data.details?.error?.failureType === "subtestsFailed" && data.details.type === "suite") return;
  const status = skipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
  const test = { name: data.name, file: data.file, status, error: failure?.name, message: failure?.message };
  appendFileSync(report, JSON.stringify(test) + "\n");
}

async function* recorded(events) {
  if (report) appendFileSync(report, "");
  for await (const event of events) {
    if (report && (event.type === "test:pass" || event.type === "test:fail")) record(event);
    yield event;
  }
}

export default async function* (events) {
  if (import.meta.url.endsWith("?echo")) {
    yield* Readable.from(recorded(events)).compose(parseInt(process.versions.node) < 23 ? tap : new spec());
  } else {
    for await (const _ of recorded(events));
  }
}
