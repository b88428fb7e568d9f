import ts from "typescript";

const INTRODUCTION = `# TypeScript SDK reference

These are the classes and functions of \`@kilnbox/sdk\`. [Its guide](../sdk.md) shows how they fit together. Settings and answers have the fields of the
[HTTP API](http.md), and your editor shows them. Every options object also takes a \`signal\`.`;

const FLAGS = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;
const IMPLIED = ["signal", "url", "apiKey", "headers"];

function code(text: string): string {
  const line = text.replace(/\s+/g, " ");
  return line.includes("`") ? `\`\`${line}\`\`` : `\`${line}\``;
}

export function typescriptReference(entry: string): string {
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ESNext, strict: true, types: [] };
  const program = ts.createProgram([entry], options);
  const checker = program.getTypeChecker();

  /** An options object is shown by the names of its fields. */
  function parameterOf(parameter: ts.ParameterDeclaration): string {
    const type = checker.getNonNullableType(checker.getTypeAtLocation(parameter));
    const [name, mark] = [parameter.name.getText(), parameter.initializer || parameter.questionToken ? "?" : ""];
    if (ts.isIdentifier(parameter.name) && !/^(options|window)$/.test(name))
      return `${name}${mark}: ${parameter.type?.getText() ?? checker.typeToString(type)}`;
    const fields = (type.isUnion() ? type.types : [type])
      .flatMap((each) => each.getProperties())
      .filter((field) => !IMPLIED.includes(field.name) || (field.name === "url" && !type.getProperty("apiKey")))
      .map((field) => field.name + (field.flags & ts.SymbolFlags.Optional ? "?" : ""));
    return fields.length > 0 ? `{ ${[...new Set(fields)].join(", ")} }${mark}` : "";
  }

  function entryOf(title: string, node: ts.MethodDeclaration | ts.FunctionDeclaration): string {
    const signature = checker.getSignatureFromDeclaration(node);
    const result = node.type?.getText() ?? (signature && checker.typeToString(signature.getReturnType(), node, FLAGS));
    const head = `${title}(${node.parameters.map(parameterOf).filter(Boolean).join(", ")}): ${result}`.replace(
      /\s+/g,
      " ",
    );
    const about = ts.displayPartsToString(signature?.getDocumentationComment(checker)).replace(/\s+/g, " ");
    const examples = signature?.getJsDocTags().map(({ text }) => code(ts.displayPartsToString(text))) ?? [];
    return [`- **\`${head}\`**`, about, ...examples].filter(Boolean).join("<br>\n  ");
  }

  const sections = new Map<string, string>();
  const isPublic = (member: ts.ClassElement): boolean => member.name !== undefined && ts.isIdentifier(member.name);
  /** A class is reached from an export, a field or a method's result. */
  function visit(type: ts.Type): void {
    if (type.flags & ts.TypeFlags.Object && "typeArguments" in type)
      checker.getTypeArguments(type as ts.TypeReference).forEach(visit);
    const node = type.getSymbol()?.valueDeclaration;
    const name = node && ts.isClassDeclaration(node) && !node.getSourceFile().isDeclarationFile && node.name?.text;
    if (!name || !ts.isClassDeclaration(node) || sections.has(name)) return;
    const members = node.members.filter(isPublic);
    const bases = checker.getBaseTypes(type as ts.InterfaceType);
    const about = [
      ts.displayPartsToString(type.getSymbol()?.getDocumentationComment(checker)),
      ...bases.map((base) => `It has all that \`${checker.typeToString(base)}\` has.`),
    ];
    const entries = members.map((member) => {
      const isStatic = ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Static;
      const title = `${isStatic ? `${name}.` : ""}${member.name?.getText()}`;
      return ts.isMethodDeclaration(member)
        ? entryOf(title, member)
        : `- **\`${title}: ${checker.typeToString(checker.getTypeAtLocation(member))}\`**`;
    });
    sections.set(name, [`## ${name}`, about.join(" ").trim(), entries.join("\n")].filter(Boolean).join("\n\n"));
    for (const base of bases) visit(base);
    for (const member of members) {
      const own = checker.getTypeAtLocation(member);
      visit(own.getCallSignatures()[0]?.getReturnType() ?? own);
    }
  }

  const source = program.getSourceFile(entry);
  const module = source && checker.getSymbolAtLocation(source);
  const exported = (module ? checker.getExportsOfModule(module) : []).map((each) =>
    each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each,
  );
  exported.sort((a, b) => Number(b.name === "Sandbox") - Number(a.name === "Sandbox"));
  for (const symbol of exported)
    if (symbol.flags & ts.SymbolFlags.Class) visit(checker.getDeclaredTypeOfSymbol(symbol));
  const functions = exported.flatMap(({ name, valueDeclaration: node }) =>
    node && ts.isFunctionDeclaration(node) ? entryOf(name, node) : [],
  );
  return [INTRODUCTION, ...sections.values(), `## Functions\n\n${functions.join("\n")}`].join("\n\n");
}
