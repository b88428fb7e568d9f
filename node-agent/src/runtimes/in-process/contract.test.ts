import { afterAll, beforeAll } from "vitest";
import { InProcessNode } from "../../../../tests/support/in-process-node.ts";
import { runtimeContract } from "../contract.suite.ts";
import { capabilitiesOf, REGISTERED_RUNTIMES } from "../registry.ts";

let node;
beforeAll(async () => {
  node = await InProcessNode.start();
});
afterAll(() => node[Symbol.asyncDispose]());

// The unit tests can be trusted only as far as their runtime keeps the same contract as those that it stands in for.
for (const name of REGISTERED_RUNTIMES)
  runtimeContract(
    name,
    capabilitiesOf(name),
    () => node.services,
    () => node.newRuntimes(),
    { runsCommands: false },
  );
