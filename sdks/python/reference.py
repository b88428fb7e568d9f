"""Makes the SDK's reference from its blocking client."""

import ast

INTRODUCTION = """# Python SDK reference

These are the classes and functions of the package `kilnbox`. [Its guide](../python.md) shows how they fit together. Each class has a twin
for asyncio, whose name starts with `Async`. Answers have the fields of the [HTTP API](http.md), in snake case."""

INTERNAL = {"_sync/http.py"}


def about(node: ast.FunctionDef | ast.ClassDef) -> str:
    return " ".join((ast.get_docstring(node) or "").partition(">>>")[0].split())


def entry(function: ast.FunctionDef, owner: str = "") -> str:
    arguments = function.args
    prefix = (
        f"{owner}."
        if any(ast.unparse(each) in ("classmethod", "staticmethod") for each in function.decorator_list)
        else ""
    )
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    head = f"{prefix}{function.name}({ast.unparse(arguments)}) -> {ast.unparse(function.returns or ast.Constant(None))}"
    return "<br>\n  ".join(filter(None, [f"- **`{head.replace('models.', '')}`**", about(function)]))


def section(node: ast.ClassDef) -> str:
    members = [each for each in node.body if isinstance(each, ast.FunctionDef) and not each.name.startswith("_")]
    entries = [entry(each, node.name) for each in members]
    entries += [
        f"- `{ast.unparse(each)}`"
        for each in node.body
        if isinstance(each, ast.AnnAssign) and ast.unparse(each)[0] != "_"
    ]
    bases = [name for name in map(ast.unparse, node.bases) if name not in ("TypedDict", "Resource") and "[" not in name]
    text = " ".join([about(node), *(f"It has all that `{name}` has." for name in bases)]).strip()
    return "\n\n".join(filter(None, [f"## {node.name}", text, "\n".join(entries)])) if entries else ""


def reference(sources: dict[str, str]) -> str:
    """`sources` has each file's text, by its name in the package."""
    names = sorted(sources.keys() - INTERNAL, key=lambda name: ("sandbox" not in name, name))
    nodes = [node for name in names for node in ast.parse(sources[name]).body]
    sections = [section(node) for node in nodes if isinstance(node, ast.ClassDef) and not node.name.startswith("_")]
    functions = [entry(node) for node in nodes if isinstance(node, ast.FunctionDef) and node.name == "map_sandboxes"]
    return "\n\n".join(filter(None, [INTRODUCTION, *sections, "## Functions", *functions]))
