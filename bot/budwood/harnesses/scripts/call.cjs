// Calls one `javascript` assertion as promptfoo would. It is copied into the sandbox's shell.
const children = require("node:child_process");
const { subscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const CRASHED = 70;
const folder = process.argv[2];
const job = JSON.parse(fs.readFileSync(path.join(folder, "job.json"), "utf8"));

function stop(reason, status = 1) {
  fs.writeSync(2, `${reason}\n`);
  process.exit(status);
}

// The code gives no verdict if it asks for something that promptfoo would have, and we have not.
function watch(object, keys) {
  for (const key of keys) {
    const get = () => stop(`It needs \`${key}\` from its context, which budwood does not have.`);
    Object.defineProperty(object, key, { get });
  }
}

// A provider may answer with an object. Code that expects one would find each field undefined, and fail every reply.
const fieldsOfText = new Proxy(Object.prototype, {
  get(target, key, receiver) {
    const isField = typeof key === "string" && !(key in target) && !/^(then|toJSON|-?\d+)$/.test(key);
    if (isField && receiver === job.output) stop(`It reads \`output.${key}\`, and the reply is only text.`);
    return Reflect.get(target, key, receiver);
  },
});

// Code may catch the error for a program that the sandbox lacks, and then fail every reply.
function watchPrograms() {
  const notice = (error) => {
    if (error?.code === "ENOENT" || error?.status === 127) stop(`It needs a missing program: ${error.message}`);
  };
  subscribe("child_process", ({ process: child }) => child.on("error", notice));
  for (const name of ["execSync", "execFileSync", "spawnSync"]) {
    const start = children[name];
    children[name] = (...given) => {
      try {
        const result = start(...given);
        notice(result?.error);
        return result;
      } catch (error) {
        notice(error);
        throw error;
      }
    };
  }
  syncBuiltinESMExports();
}

// One line is an expression, which may follow some declarations. Several lines are the body of a function.
function inline(code) {
  const make = (body) => new Function("output", "context", "process", body);
  if (code.includes("\n")) return make(code);
  const line = code.trim().replace(/;+\s*$/, "");
  if (!/^(const|let|var)\s/.test(line)) return make(`return ${line}`);
  for (let end = line.lastIndexOf(";"); end > 0; end = line.lastIndexOf(";", end - 1)) {
    try {
      make(line.slice(0, end));
      return make(`${line.slice(0, end)}; return ${line.slice(end + 1)}`);
    } catch {
      // That semicolon does not end a statement.
    }
  }
  return make(line);
}

async function exported() {
  const loaded = await import(pathToFileURL(path.resolve(job.file)));
  if (job.function) return loaded[job.function] ?? loaded.default[job.function];
  return loaded.default.default ?? loaded.default;
}

async function main() {
  const { context, absent, output } = job;
  watch(context.vars, absent.vars);
  watch(context.providerResponse, absent.providerResponse);
  watch(context, absent.context);
  watchPrograms();
  const check = job.file ? await exported() : inline(job.code.trimEnd());
  Object.setPrototypeOf(String.prototype, fieldsOfText);
  let result;
  try {
    result = await check(output, context, process);
  } catch (error) {
    // What the sandbox lacks is no fault of the reply.
    const isLack = error?.syscall || /MODULE_NOT_FOUND/.test(error?.code);
    stop(error, isLack ? 1 : CRASHED);
  }
  fs.writeFileSync(path.join(folder, "result.json"), JSON.stringify(result ?? null));
  process.exit(0);
}

main().catch(stop);
