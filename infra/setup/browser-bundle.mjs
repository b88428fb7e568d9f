import { build } from "esbuild";

/** What an import that ends in ?browser gives: that file and its imports, as one script for a page. */
export async function bundleForBrowser(path) {
  const { outputFiles } = await build({ entryPoints: [path], bundle: true, format: "esm", minify: true, write: false });
  return outputFiles[0].text;
}
