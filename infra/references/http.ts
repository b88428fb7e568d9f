interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

type Content = Record<string, { schema?: Schema }>;

interface Operation {
  operationId: string;
  summary: string;
  description?: string;
  tags: string[];
  security?: { bearer: string[] }[];
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { content?: Content }>;
}

export interface OpenApiDocument {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

const INTRODUCTION = `# HTTP API reference

Send a key as \`Authorization: Bearer kb_…\`, and bodies as JSON. A field with a \`?\` may be left out. \`{id}\` is a sandbox's id or its name.
A list answers \`{items, nextCursor}\`. A failure is a [Problem](#problem). Each gateway serves this page at \`/docs\`, and the same as OpenAPI at \`/openapi.json\`.

- A route that takes **a control URL** also works with that URL in place of \`/v1/sandboxes/{id}\`, and then needs no key.
- A route that takes **the admin key too** also works for the operator, with \`/v1/admin/orgs/{orgId}\` in place of \`/v1\`.
- A route that is **idempotent** takes an \`Idempotency-Key\`. A repeat with the same key joins the first request.`;

const anchorOf = (heading: string): string => `#${heading.toLowerCase().replaceAll(" ", "-")}`;
const code = (value: unknown): string => `\`${typeof value === "string" && value ? value : JSON.stringify(value)}\``;

function typeOf(schema: Schema): string {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return `[${name}](${anchorOf(name)})`;
  if (schema.allOf) return typeOf(schema.allOf[0] ?? {});
  const choices = (schema.anyOf ?? schema.oneOf)?.map(typeOf) ?? schema.enum?.map(code);
  if (choices) return [...new Set(choices)].join(" or ");
  const { items = {}, additionalProperties: values, format } = schema;
  const words = [schema.type ?? "any"].flat().map((type) => {
    if (type === "array") return `list of ${typeOf(items)}`;
    if (type === "object" && typeof values === "object") return `map of ${typeOf(values)}`;
    return type === "string" && format === "date-time" ? "time" : type;
  });
  return words.join(" or ");
}

function factsOf(schema: Schema): string {
  const { minimum = 0, maximum = Number.MAX_SAFE_INTEGER, maxItems } = schema;
  const facts = [
    typeOf(schema),
    maximum < Number.MAX_SAFE_INTEGER && `${minimum.toLocaleString("en")} to ${maximum.toLocaleString("en")}`,
    maxItems && `up to ${maxItems.toLocaleString("en")}`,
    schema.default !== undefined && `${code(schema.default)} by default`,
  ];
  return `${facts.filter(Boolean).join(", ")}. ${schema.description ?? schema.allOf?.at(-1)?.description ?? ""}`.trim();
}

/** A line for each field, with the fields of an object that has no name of its own under it. */
function fieldsOf(schema: Schema, indent = ""): string[] {
  const parts = schema.anyOf ?? schema.oneOf ?? schema.allOf ?? (schema.items && [schema.items]);
  if (parts?.length === 1 || schema.allOf) return parts?.flatMap((part) => fieldsOf(part, indent)) ?? [];
  const objects = parts?.filter(({ properties }) => properties) ?? [];
  if (objects.length === 1) return fieldsOf(objects[0] ?? {}, indent);
  if (parts)
    return objects.flatMap((each, n) => [`${indent}- ${n ? "Or" : "Either"}:`, ...fieldsOf(each, `${indent}  `)]);
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    `${indent}- \`${name}${schema.required?.includes(name) ? "" : "?"}\`: ${factsOf(field)}`,
    ...fieldsOf(field, `${indent}  `),
  ]);
}

function contentOf(title: string, content: Content = {}): string[] {
  const [[type, { schema = {} }] = ["", {}]] = Object.entries(content);
  if (!type) return [`${title}.`];
  if (type !== "application/json")
    return [
      `${title}: ${type === "text/event-stream" ? `server-sent events${schema.$ref ? ` of ${typeOf(schema)}` : ""}` : "bytes"}.`,
    ];
  const listed = schema.properties?.nextCursor && schema.properties.items;
  const [shown, fields] = [listed ?? schema, fieldsOf(listed ?? schema)];
  if (shown.type === "object") return fields.length > 0 ? [`${title}:`, fields.join("\n")] : [];
  return [`${title}: ${typeOf(shown)}.`, ...(fields.length > 0 ? [fields.join("\n")] : [])];
}

function describe(method: string, path: string, operation: Operation, ids: Set<string>): string {
  const { operationId, summary, description = "", security, parameters = [], requestBody, responses } = operation;
  const [scope] = security?.[0]?.bearer ?? [];
  const key = security?.length === 0 ? "no key" : path.startsWith("/v1/admin/") ? "the admin key" : "any key";
  const terms = [
    `Takes ${scope ? `the scope \`${scope}\`` : key}`,
    ids.has(`${operationId}ByControlUrl`) && "or a control URL",
    ids.has(`${operationId}AsAdmin`) && "and the admin key too",
  ];
  const idempotent = parameters.some(({ name }) => name === "Idempotency-Key") ? " Idempotent." : "";
  const query = parameters.filter((each) => each.in === "query");
  const queried = {
    properties: Object.fromEntries(query.map(({ name, schema }) => [name, schema])),
    required: query.filter(({ required }) => required).map(({ name }) => name),
  };
  const [[status, answer] = []] = Object.entries(responses);
  return [
    `### \`${method.toUpperCase()} ${path}\``,
    `${summary}. ${description}`.trim(),
    `${terms.filter(Boolean).join(", ")}.${idempotent}`,
    ...(query.length > 0 ? ["Query:", fieldsOf(queried).join("\n")] : []),
    ...(requestBody ? contentOf("Body", requestBody.content) : []),
    ...contentOf(status === "101" ? "Answers with a WebSocket" : `Answers ${status}`, answer?.content),
  ].join("\n\n");
}

export function httpReference({ paths, components }: OpenApiDocument): string {
  const all = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, operation })),
  );
  const ids = new Set(all.map(({ operation }) => operation.operationId));
  const sections = new Map<string, string[]>();
  for (const { path, method, operation } of all) {
    if (/(ByControlUrl|AsAdmin)$/.test(operation.operationId)) continue;
    const [tag = ""] = operation.tags;
    sections.set(tag, [...(sections.get(tag) ?? []), describe(method, path, operation, ids)]);
  }
  const schemas = Object.entries(components.schemas).sort(([a], [b]) => a.localeCompare(b, "en"));
  sections.set(
    "Types",
    schemas.map(([name, schema]) => {
      const base = schema.allOf?.[0]?.$ref ? `All that a ${typeOf(schema)} has, and:\n\n` : "";
      return `### ${name}\n\n${base}${fieldsOf(schema).join("\n")}`;
    }),
  );
  const contents = [...sections.keys()].map((name) => `[${name}](${anchorOf(name)})`).join(" · ");
  return [INTRODUCTION, contents, ...[...sections].flatMap(([name, entries]) => [`## ${name}`, ...entries])].join(
    "\n\n",
  );
}
