// Rollouts from one state. The environment lives in an interpreter's memory, and each fork has its own copy of that.
import { Sandbox } from "@kilnbox/sdk";

const cell = { language: "javascript" } as const;
await using start = await Sandbox.create({ isolation: "hardened" });
await start.runCode("position = 1; step = (move) => -Math.abs(4 - (position += move))", cell);

const policies = { left: -1, stay: 0, right: 1 };
const forks = await start.fork({ children: Object.keys(policies).map((policy) => ({ metadata: { policy } })) });
const returns = await Promise.all(
  Object.values(policies).map(async (move, index) => {
    await using episode = forks[index];
    let total = 0;
    for (let turn = 0; turn < 3; turn++)
      total += Number((await episode?.runCode(`step(${move})`, cell))?.results[0]?.text);
    return total;
  }),
);
console.log(returns.join(" ")); // => -15 -9 -3
