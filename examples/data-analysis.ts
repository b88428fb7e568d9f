// An agent's tool loop: the model writes Python, sees its output and its plots, and answers.
import { Sandbox } from "@kilnbox/sdk";
import { sandboxTools } from "@kilnbox/sdk/ai";
import { generateText, isStepCount } from "ai";
import { scriptedModel } from "./support/scripted-model.ts";

// Put any model of the AI SDK here. This one follows a script, so that the example needs no account.
const model = scriptedModel([
  "import pandas as pd\nsales = pd.read_csv('sales.csv').groupby('region').amount.sum()\nsales.plot.bar();",
  "print(sales.idxmax(), 'sold', sales.max())",
]);

await using box = await Sandbox.create({ image: "code-interpreter", isolation: "shared", egress: { allow: [] } });
await box.files.write("sales.csv", "region,amount\nnorth,120\nsouth,90\nsouth,70\n");

const { text, steps } = await generateText({
  model,
  prompt: "Which region in sales.csv sold the most? Plot them all.",
  tools: sandboxTools(box),
  stopWhen: isStepCount(10),
});
console.log(`${steps.length} steps. ${text}`); // => 3 steps. I saw 1 plot, and: south sold 160
