import { build } from "esbuild";

/** What an import that ends in ?browser or ?node gives: that file and its imports, as one script for a page or for a sandbox. */
export async function bundleScript(path, platform) {
  const target = platform === "node" ? "node20" : "esnext";
  const settings = { bundle: true, format: "esm", minify: true, write: false };
  return (await build({ entryPoints: [path], platform, target, ...settings })).outputFiles[0].text;
}
