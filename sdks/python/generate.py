"""Writes the models and the table of routes from openapi.json, the blocking client from the async one, and the reference.

With --check it writes nothing, and fails if a file is out of date.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import unasync
from reference import reference

PACKAGE = Path(__file__).parent / "src/kilnbox"
TOP = PACKAGE.parents[3]
DOCUMENT = json.loads((TOP / "openapi.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]

# The SDK's own classes have these names.
RENAMED = {name: f"{name}Info" for name in ["Sandbox", "Snapshot", "Process", "Image", "Build", "Volume", "Key"]}
# Names for the answers that have none in the document.
ANSWERS = {
    "getInfo": "ClusterInfo",
    "setPort": "PortAccess",
    "createPreviewUrl": "PreviewUrl",
    "getLedger": "Ledger",
    "createKey": "NewKey",
    "createWebhook": "NewWebhook",
    "createJoinToken": "JoinToken",
    "rotateSigningKey": "SigningKey",
}
BLOCKING = {
    "_async": "_sync",
    "aclose": "close",
    "aclosing": "closing",
    "aiter_bytes": "iter_bytes",
    "anext": "next",
    "aread": "read",
    "asynccontextmanager": "contextmanager",
}


def operations() -> list[tuple[str, str, dict[str, Any]]]:
    """Without the copies of routes for control URLs and for the operator, which differ only in their prefix."""
    return [
        (method.upper(), path, operation)
        for path, methods in DOCUMENT["paths"].items()
        for method, operation in methods.items()
        if not operation["operationId"].endswith(("ByControlUrl", "AsAdmin"))
    ]


def routes() -> str:
    lines = []
    for method, path, operation in operations():
        parameters = operation.get("parameters", [])
        query = tuple(each["name"] for each in parameters if each["in"] == "query")
        keyed = any(each["name"] == "Idempotency-Key" for each in parameters)
        takes_json = "application/json" in operation.get("requestBody", {}).get("content", {})
        lines.append(f"{operation['operationId']!r}: Route({method!r}, {path!r}, {query!r}, {takes_json}, {keyed}),")
    return "from kilnbox._wire import Route\n\nROUTES = {\n" + "\n".join(lines) + "\n}\n"


def loosen(schema: dict[str, Any], name: str, found: dict[str, Any]) -> dict[str, Any]:
    """Keeps types and drops bounds and lists of values, which a later server may widen. Names each object."""
    kept = {key: schema[key] for key in ["type", "required", "description"] if key in schema}
    if "$ref" in schema:
        target = schema["$ref"].split("/")[-1]
        name = RENAMED.get(target, target)
        if name not in found:
            found[name] = {}
            loose = loosen(SCHEMAS[target], name, found)
            found[name] = found[name] or loose
        return {"$ref": f"#/$defs/{name}"}
    if schema.get("format") == "date-time":
        kept["format"] = "date-time"
    for key in ["anyOf", "oneOf"]:
        if key in schema:
            kept["anyOf"] = [loosen(each, name, found) for each in schema[key]]
    if "items" in schema:
        kept["items"] = loosen(schema["items"], re.sub("(?<!s)s$", "", name), found)
    if isinstance(schema.get("additionalProperties"), dict):
        kept["additionalProperties"] = loosen(schema["additionalProperties"], name, found)
    if "properties" not in schema and "allOf" not in schema:
        return kept
    parts = [SCHEMAS[each["$ref"].split("/")[-1]] if "$ref" in each else each for each in schema.get("allOf", [schema])]
    fields = {key: value for part in parts for key, value in part.get("properties", {}).items()}
    stem = name.removesuffix("Info")
    found[name] = {
        "type": "object",
        "required": [key for part in parts for key in part.get("required", [])],
        "properties": {key: loosen(value, stem + key[0].upper() + key[1:], found) for key, value in fields.items()},
    }
    reference = {"$ref": f"#/$defs/{name}"}
    return {"anyOf": [reference, {"type": "null"}]} if "null" in schema.get("type", []) else reference


def named_in(schema: object) -> list[dict[str, Any]]:
    return [{"$ref": target} for target in re.findall(r'"\$ref": "([^"]+)"', json.dumps(schema))]


def models(work: Path) -> str:
    # One class stands for a sandbox, whichever route gave it.
    extras = {**SCHEMAS["SandboxDetail"]["properties"], **SCHEMAS["NewSandbox"]["properties"]}
    SCHEMAS["Sandbox"]["properties"] = {**extras, **SCHEMAS["Sandbox"]["properties"]}
    found: dict[str, Any] = {}
    for _, _, operation in operations():
        answers = [
            each.get("content", {}).get(kind, {})
            for each in operation["responses"].values()
            for kind in ["application/json", "text/event-stream"]
        ]
        for schema in (answer["schema"] for answer in answers if answer):
            name = ANSWERS.get(operation["operationId"], "")
            for each in [schema] if name else named_in(schema):
                if not each.get("$ref", "").endswith(("/NewSandbox", "/SandboxDetail")):
                    loosen(each, name, found)
    (work / "schema.json").write_text(json.dumps({"$defs": found}))
    options = """--input-file-type jsonschema --output-model-type pydantic_v2.BaseModel --base-class kilnbox._wire.Model
        --target-python-version 3.10 --snake-case-field --no-alias --use-field-description --use-standard-collections
        --use-generic-container-types --use-union-operator --output-datetime-class datetime --skip-root-model
        --disable-timestamp --formatters builtin"""
    command = [sys.executable, "-m", "datamodel_code_generator", "--input", work / "schema.json", *options.split()]
    return re.sub(r"\A(#.*\n)+", "", subprocess.check_output(command, text=True))


def blocking(source: Path, work: Path) -> str:
    unasync.unasync_files([str(source)], [unasync.Rule(str(source.parent), str(work), BLOCKING)])
    text = (work / source.name).read_text()
    # unasync turns the prefix Async into Sync, and leaves docstrings alone.
    text = re.sub(r"\b(?:Sync|Async)(?=[A-Z])", "", text)
    return re.sub(r"\bawait |\basync (?=with|for)", "", text)


def formatted(path: Path, origin: str, text: str) -> str:
    text = f"# Generated from {origin} by `npm run generate`. Don't edit it.\n{text}"
    for command in [["check", "--fix-only", "--select", "I,F401,UP"], ["format"]]:
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(path)]
        text = subprocess.check_output(ruff, input=text, text=True)
    return text


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        files = {"_routes.py": ("openapi.json", routes()), "models.py": ("openapi.json", models(work))}
        for source in sorted((PACKAGE / "_async").glob("*.py")):
            if source.stem not in ["__init__", "io"]:
                files[f"_sync/{source.name}"] = (f"_async/{source.name}", blocking(source, work))
    texts = {PACKAGE / name: formatted(PACKAGE / name, origin, text) for name, (origin, text) in files.items()}
    sources = {name: texts[PACKAGE / name] for name in files if name.startswith("_sync/")}
    sources |= {name: (PACKAGE / name).read_text() for name in ["types.py", "results.py"]}
    notice = "<!-- Generated by `npm run generate`. Don't edit it. -->"
    texts[TOP / "docs/reference/python.md"] = f"{notice}\n\n{reference(sources)}\n"
    stale = False
    for path, text in texts.items():
        if path.exists() and path.read_text() == text:
            continue
        if "--check" in sys.argv:
            print(f"{path.relative_to(TOP)} is out of date. Run: npm run generate", file=sys.stderr)
            stale = True
        else:
            path.write_text(text)
    return int(stale)


sys.exit(main())
