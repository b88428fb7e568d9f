// Tries three fixes at once, each in a fork of one prepared sandbox.
import { Sandbox } from "@kilnbox/sdk";

await using box = await Sandbox.create({ isolation: "shared" });
await box.files.write("mean.js", "exports.mean = (all) => all.reduce((a, b) => a + b) / 2;");
await box.files.write("test.js", "require('assert').equal(require('./mean').mean([1, 2, 6]), 3);");

const fixes = ["all.length - 1", "all.length", "all[0]"];
const forks = await box.fork({ count: fixes.length });
const passed = await Promise.all(
  forks.map(async (each, index) => {
    await using fork = each;
    await fork.files.write("mean.js", (await fork.files.read("mean.js")).replace("/ 2", `/ (${fixes[index]})`));
    return (await fork.commands.run("node test.js")).exitCode === 0;
  }),
);
console.log(fixes.filter((_, index) => passed[index]).join()); // => all.length
console.log((await box.files.read("mean.js")).endsWith("/ 2;")); // => true
