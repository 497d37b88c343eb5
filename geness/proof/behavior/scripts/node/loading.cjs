// Loads a file of the project outside its test runner: by Node itself if it can, or else with the project's compiler.
const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

const ENDINGS = [".js", ".jsx", ".mjs", ".ts", ".tsx", ".mts", ".cts"];
let viteServer;
let hasCompiler = false;

async function withVite(file) {
  const vitest = Module.createRequire(file).resolve("vitest/package.json");
  const vite = await import(pathToFileURL(Module.createRequire(vitest).resolve("vite")));
  viteServer ??= await (vite.createServer ?? vite.default.createServer)({
    configFile: ENDINGS.map((ending) => join(process.cwd(), `vitest.config${ending}`)).find(existsSync),
    appType: "custom",
    logLevel: "silent",
    optimizeDeps: { noDiscovery: true, include: [] },
    server: { middlewareMode: true, hmr: false, ws: false, watch: null },
  });
  return viteServer.ssrLoadModule(file);
}

// Returns a file as CommonJS.
function compiled(file) {
  const tool = Module.createRequire(file);
  const source = readFileSync(file, "utf8");
  const loader = /\.[cm]?ts$/.test(file) ? "ts" : "tsx";
  const compilers = [
    () => tool("esbuild").transformSync(source, { loader, format: "cjs", jsx: "automatic" }).code,
    () => {
      const compilerOptions = { module: "commonjs", target: "es2022", jsx: "react-jsx", esModuleInterop: true };
      return tool("typescript").transpileModule(source, { compilerOptions, fileName: `file.${loader}` }).outputText;
    },
    () => tool("@babel/core").transformSync(source, { filename: file, envName: "test" }).code,
  ];
  for (const compile of compilers) {
    try {
      return compile();
    } catch {
      // The project doesn't have this one.
    }
  }
  return source;
}

function withCompiler(file) {
  if (!hasCompiler) {
    hasCompiler = true;
    const loadAsUsual = Module._extensions[".js"];
    for (const ending of ENDINGS) {
      Module._extensions[ending] = (module, path) =>
        path.includes("/node_modules/") ? loadAsUsual(module, path) : module._compile(compiled(path), path);
    }
    // TypeScript imports `./a.ts` as `./a.js`.
    const resolve = Module._resolveFilename;
    Module._resolveFilename = (request, ...rest) => {
      try {
        return resolve.call(Module, request, ...rest);
      } catch {
        return resolve.call(Module, request.replace(/\.[cm]?jsx?$/, ""), ...rest);
      }
    };
  }
  return require(file);
}

async function load(file, isVitest) {
  try {
    return await import(pathToFileURL(file));
  } catch {
    return isVitest ? withVite(file).catch(() => withCompiler(file)) : withCompiler(file);
  }
}

module.exports = { load };
