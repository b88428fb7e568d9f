// Node's module hooks, for what infra/setup/bundle.mjs does and tsx doesn't.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { bundleForBrowser } from "../setup/browser-bundle.mjs";

const AS_TEXT = /\?(raw|browser)$/;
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
  const text = await (url.endsWith("?raw") ? readFile(new URL(url), "utf8") : bundleForBrowser(fileURLToPath(url)));
  return { format: "module", source: `export default ${JSON.stringify(text)};`, shortCircuit: true };
}
