// Turns a cell, which may be written as a module or in TypeScript, into a script. Its lines keep their numbers. This file and
// javascript.cjs are run as one program.
const { spawnSync } = require("node:child_process");
const { parse } = require("internal/deps/acorn/acorn/dist/acorn");
const { simple: visit } = require("internal/deps/acorn/acorn-walk/dist/walk");

/** How a cell's code reaches ours. */
const SLOT = "globalThis[Symbol.for('kilnbox')]";

function withoutTypes(input) {
  // An import stays even if this cell doesn't use it, since a later cell may.
  const settings = JSON.stringify({ compilerOptions: { verbatimModuleSyntax: true } });
  const options = [
    "--loader=ts",
    "--sourcefile=cell.ts",
    `--target=node${process.versions.node}`,
    `--tsconfig-raw=${settings}`,
  ];
  const { error, status, stdout, stderr } = spawnSync("esbuild", options, {
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  });
  if (error) throw new Error(`TypeScript needs esbuild, which didn't run (${error.code}). Install it.`);
  if (status !== 0) throw new SyntaxError(stderr.trim());
  return stdout;
}

function importAsStatement({ source, specifiers, attributes = [] }) {
  const nameOf = (node) => JSON.stringify(node.name ?? node.value);
  const options = `{ with: { ${attributes.map(({ key, value }) => `${nameOf(key)}: ${value.raw}`)} } }`;
  const loaded = `await ${SLOT}.load(${source.raw}, ${options})`;
  const declarations = specifiers.map(({ type, imported = { name: "default" }, local }) =>
    type === "ImportNamespaceSpecifier"
      ? `${local.name} = ${loaded}`
      : `{ ${nameOf(imported)}: ${local.name} } = ${loaded}`,
  );
  return declarations.length > 0 ? `const ${declarations};` : `void (${loaded});`;
}

/** Node refuses import() to code that the inspector runs, so that is replaced too. */
// biome-ignore lint/correctness/noUnusedVariables: javascript.cjs calls it.
function asScript(cell, language) {
  const code = language === "typescript" ? withoutTypes(cell) : cell;
  const edits = [];
  const replace = ({ start, end }, text) => edits.push({ start, end, text });
  const unexport = (node) => replace({ start: node.start, end: node.declaration?.start ?? node.end }, "");
  try {
    const anywhere = { allowAwaitOutsideFunction: true, allowImportExportEverywhere: true };
    visit(parse(code, { ecmaVersion: "latest", ...anywhere }), {
      ImportDeclaration: (node) => replace(node, importAsStatement(node)),
      ImportExpression: ({ start }) => replace({ start, end: start + "import".length }, `${SLOT}.load`),
      MetaProperty: (node) => node.meta.name === "import" && replace(node, `${SLOT}.meta`),
      ExportNamedDeclaration: unexport,
      ExportDefaultDeclaration: unexport,
    });
  } catch {
    // V8 has the last word on what is a syntax error.
    return code;
  }
  const apply = (script, { start, end, text }) =>
    script.slice(0, start) + text + script.slice(start, end).replace(/[^\n]/g, "") + script.slice(end);
  return edits.sort((a, b) => b.start - a.start).reduce(apply, code);
}
