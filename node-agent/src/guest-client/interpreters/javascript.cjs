// A JavaScript context, speaking the protocol of guest/interpreter.go. Cells run as in a browser's console: they may use
// await, and declare a name again.
const { openSync, readSync, writeSync } = require("node:fs");
const { Session } = require("node:inspector");
const { Socket } = require("node:net");
const { Writable } = require("node:stream");
const { pathToFileURL } = require("node:url");
const { inspect } = require("node:util");
const { runInThisContext } = require("node:vm");

const MAX_TEXT_CHARS = 16_000;
const GLOBAL_PACKAGES = "/usr/local/lib";
const [language] = process.argv.splice(2);
// Children would inherit the flag that javascript-source.cjs needs.
process.execArgv.length = 0;
const filename = `${process.cwd()}/cell.js`;
/** Unlike require, import looks for no package that was installed for the whole machine. */
const load = (specifier, options) =>
  import(specifier, options).catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    try {
      return import(globalThis.require.resolve(specifier, { paths: [GLOBAL_PACKAGES] }), options);
    } catch {
      throw error;
    }
  });
const slot = { load, meta: { url: String(pathToFileURL(filename)), filename, dirname: process.cwd() } };
Object.defineProperty(globalThis, Symbol.for("kilnbox"), { value: slot });
// What `npm install --global` adds can be required at once. And a script that asks whether it is the main one hears yes.
globalThis.require = Object.assign(globalThis.require, { main: module });
module.paths.push(`${GLOBAL_PACKAGES}/node_modules`);
const control = new Socket({ fd: 3 });
const session = new Session();
session.connect();

/** Turns the inspector's handle on a value back into the value. */
const unwrap = ({ objectId, value, unserializableValue }) => {
  if (!objectId) return unserializableValue ? runInThisContext(unserializableValue) : value;
  session.post("Runtime.callFunctionOn", {
    objectId,
    functionDeclaration: `function () { "use strict"; ${SLOT}.value = this; }`,
  });
  return slot.value;
};

const failure = (thrown) => {
  const { name = "Error", message = inspect(thrown), stack = "" } = thrown instanceof Error ? thrown : {};
  // The frames below the cell's own are ours.
  const traceback = String(stack)
    .split(/\n +at Session\.post /)[0]
    .slice(0, MAX_TEXT_CHARS);
  return { error: { name: String(name), value: String(message).slice(0, MAX_TEXT_CHARS), traceback } };
};
const INTERRUPTED = { error: { name: "Interrupted", value: "The cell was interrupted.", traceback: "" } };

const resultOf = (value) =>
  value === undefined ? undefined : { result: { main: true, formats: { text: inspect(value) } } };

/** A cell that ends in a promise, such as a call of an async main(), is over when that is. */
const outcome = (error, answer) => {
  if (error) return INTERRUPTED;
  if (answer.exceptionDetails) return failure(unwrap(answer.exceptionDetails.exception ?? {}));
  const value = unwrap(answer.result);
  return value instanceof Promise ? value.then(resultOf, failure) : resultOf(value);
};

/** It was copied with its guest. V8's generator can't be reseeded, so the kernel's takes its place. */
let urandom;
const reseed = () => {
  urandom ??= openSync("/dev/urandom");
  const words = new Uint32Array(2048);
  let left = 0;
  Math.random = function random() {
    left ||= readSync(urandom, words) / 4;
    return (words[--left] * 2 ** 21 + (words[--left] >>> 11)) / 2 ** 53;
  };
};

const neverSet = new Int32Array(new SharedArrayBuffer(4));
const writeAll = (fd, bytes) => {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(neverSet, 0, 0, 1);
    }
  }
};

/** A stream that is interrupted in the middle of a write never writes again. So output goes through streams that can be replaced. */
const writers = {};
const renewWriters = () => {
  for (const fd of [1, 2]) {
    const write = (bytes, _encoding, done) => {
      writeAll(fd, bytes);
      done();
    };
    writers[fd] = new Writable({ write, highWaterMark: Number.MAX_SAFE_INTEGER });
  }
};
renewWriters();
process.stdout.write = (...request) => writers[1].write(...request);
process.stderr.write = (...request) => writers[2].write(...request);

let interrupt = () => {};
const run = (code) =>
  new Promise((finish) => {
    interrupt = () => finish(INTERRUPTED);
    const expression = asScript(code, language);
    const request = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
    // The answer may come while execution is being terminated, when no more of ours could run.
    slot.run = () =>
      session.post("Runtime.evaluate", request, (...answer) =>
        setImmediate(async () => finish(await outcome(...answer))),
      );
    try {
      // Only this can break into a loop that never yields.
      runInThisContext(`${SLOT}.run()`, { breakOnSigint: true });
    } catch {
      renewWriters();
      interrupt();
    }
  });

process.on("SIGINT", () => interrupt());
process.on("uncaughtException", (error) => writeSync(2, `Uncaught ${inspect(error)}\n`));
let pending = "";
control.setEncoding("utf8").on("data", async (text) => {
  pending += text;
  const fields = pending.split("\0");
  const variables = fields.slice(0, fields.indexOf(""));
  const [code, rest] = fields.slice(variables.length + 1);
  if (rest === undefined) return;
  pending = rest;
  for (const [name, value] of variables.map((variable) => variable.split(/=(.*)/s))) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
    if (name === "KILNBOX_SANDBOX_ID") reseed();
  }
  const event = await run(code).catch(failure);
  session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  control.write(event ? `${JSON.stringify(event)}\n\n` : "\n");
});
control.write("\n");
