// Adds one statement to the end of each changed file, which hands the file's scope to the recorder.
// No other code moves, so that source maps and coverage stay right.
const { realpathSync } = require("node:fs");
const { basename } = require("node:path");
const { fileURLToPath } = require("node:url");
const { functions } = require("./calls.json");

const KEY = "geness.calls";
const files = [...new Set(functions.map((entry) => entry.path))];
const fileNames = new Set(files.map((file) => basename(file)));

// Returns the position of a path or URL among the changed files, or -1.
function numberOf(location) {
  try {
    const path = location.startsWith("file:") ? fileURLToPath(location) : location;
    return fileNames.has(basename(path)) ? files.indexOf(realpathSync(path)) : -1;
  } catch {
    return -1;
  }
}

// `ending` matches the end of the function in which a runner has wrapped the file.
function withAddition(source, location, ending = /$/) {
  const number = numberOf(location);
  if (number === -1 || source.includes(KEY)) return source;
  for (const { path, name } of functions) {
    if (path !== files[number] || !/^[\w$]+$/.test(name)) continue;
    // The recorder puts its own function under the name, which must therefore be a variable, and be exported as one.
    const word = name.replaceAll("$", "\\$");
    source = source.replace(new RegExp(`\\bconst(?= ${word} ?[=:])`), "let  ");
    source = source.replace(new RegExp(`^export default ${word};?\\s*(?![^])`, "m"), () => `export{${name} as default}`);
  }
  const addition = `\n;globalThis[Symbol.for("${KEY}")]?.(${number}, (genessCode) => eval(genessCode));`;
  return source.replace(ending, (end) => addition + end);
}

// This is a hook of Node's loader for ES modules.
function withAdditionLoaded(url, loaded) {
  if (!loaded.source || !loaded.format?.startsWith("module") || numberOf(url) === -1) return loaded;
  return { ...loaded, source: withAddition(Buffer.from(loaded.source).toString(), url) };
}

module.exports = { KEY, files, withAddition, withAdditionLoaded };
