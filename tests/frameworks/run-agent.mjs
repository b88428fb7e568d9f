// The OpenAI Agents SDK's own way to run an agent in an E2B sandbox, with its defaults. It is run from the folder that has the SDK.
import { run } from "@openai/agents";
import { file, Manifest, SandboxAgent } from "@openai/agents/sandbox";
import { E2BSandboxClient } from "@openai/agents-extensions/sandbox/e2b";

const defaultManifest = new Manifest({ entries: { "notes/answer.txt": file({ content: "42" }) } });
const agent = new SandboxAgent({ name: "Reader", instructions: "Read the notes.", defaultManifest });
const { finalOutput } = await run(agent, "What is the answer?", { sandbox: { client: new E2BSandboxClient() } });
console.log(finalOutput);
