import { expect, test, vi } from "vitest";
import { gatewaysInProcess } from "../../../../../tests/support/gateway.ts";

const startGateway = gatewaysInProcess();

/** Builds a template of one step, in a builder that fails after it has printed `output`. */
async function failedBuild(output) {
  const gateway = await startGateway();
  const { client } = gateway.node;
  client.streamOutput = () => [
    { process: {} },
    { output: { offset: 0, data: Buffer.from(output) } },
    { process: { outputBytes: output.length, exit: { exitCode: 1 } } },
  ];
  client.readFile = () => [];
  const headers = { "x-api-key": gateway.config.bootstrapKey };
  const call = async (method, path, body) => (await gateway.api(method, path, body, { headers })).json;
  const { templateID, buildID } = await call("POST", "/v3/templates", { name: "broken" });
  const path = `/templates/${templateID}/builds/${buildID}`;
  await call("POST", `/v2${path}`, { fromImage: "a.test/b", steps: [{ type: "RUN", args: ["false"] }] });
  const reason = async () => (await call("GET", `${path}/status`)).reason;
  await vi.waitUntil(reason, 20_000);
  return { ...gateway, reason, id: `b${buildID.replaceAll("-", "")}` };
}

test.each([
  ["STEP 1/6: FROM", "base", "The base image"],
  ["STEP 6/6: RUN", "1", "Step 1"],
])("a failure at %s names the template's step, and on our own route the line", async (printed, step, name) => {
  const { api, reason, id } = await failedBuild(`${printed}\nno luck\n`);
  const { line, error } = (await api("GET", `/v1/builds/${id}`)).json;
  const rest = ` failed. The log ends:\nStarting a builder\n${printed}\nno luck`;
  expect([await reason(), error]).toEqual([{ step, message: name + rest }, `Line ${line} of the Dockerfile${rest}`]);
});

test("a failure that the first release stored keeps its message, and has its step", async () => {
  const { services, reason, id } = await failedBuild("no luck\n");
  const error = "Line 7 of the Dockerfile failed. The log ends:\nno luck";
  await services.db.updateTable("builds").set({ error, line: 7, output: null }).where("id", "=", id).execute();
  expect(await reason()).toEqual({ step: "1", message: error });
});
