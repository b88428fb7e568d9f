// Node's module hooks, for what infra/setup/bundle.mjs does and tsx doesn't.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { bundleScript } from "../setup/script-bundle.mjs";

const AS_TEXT = /\?(raw|browser|node)$/;
const TOP = new URL("../..", import.meta.url).href;

export async function resolve(specifier, context, next) {
  if (AS_TEXT.test(specifier)) return { url: new URL(specifier, context.parentURL).href, shortCircuit: true };
  // This condition picks the SDK's source instead of its build.
  const conditions = ["kilnbox-source", ...context.conditions];
  // A script outside the checkout may import the checkout's packages.
  const isPackage = /^[@\w]/.test(specifier) && !URL.canParse(specifier);
  const parentURL = isPackage && !context.parentURL?.startsWith(TOP) ? import.meta.url : context.parentURL;
  return next(specifier, { ...context, conditions, parentURL });
}

export async function load(url, context, next) {
  if (!AS_TEXT.test(url)) return next(url, context);
  const [path, kind] = [fileURLToPath(url), AS_TEXT.exec(url)[1]];
  const text = await (kind === "raw" ? readFile(path, "utf8") : bundleScript(path, kind));
  return { format: "module", source: `export default ${JSON.stringify(text)};`, shortCircuit: true };
}
