// Writes src/api.ts from the OpenAPI schema of the server at VENDOSTORE_URL. With --check, fails if it differs.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}
type Content = { content?: { "application/json"?: { schema: Schema } } };
interface Operation {
  operationId: string;
  description?: string;
  "x-repeatable": boolean | string;
  parameters: ({ in: string; name: string; required?: boolean; schema?: Schema } & Content)[];
  requestBody?: Content;
  responses: Record<string, Content>;
}

const TARGET = "src/api.ts";
const PRIMITIVES: Record<string, string> = { integer: "number", object: "JsonObject" };
// A reply that has only one of these keys is given as that key's value.
const WRAPPERS = ["items", "item", "execution"];

const response = await fetch(`${process.env.VENDOSTORE_URL}/openapi.json`);
const { paths, components } = (await response.json()) as {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
};

const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const jsonOf = (holder?: Content) => holder?.content?.["application/json"]?.schema;
const nameOf = (ref: string) => ref.replace(/.*\//, "").replace(/^Error$/, "ErrorBody");

function typeOf(schema: Schema, isSent = false): string {
  const inner = (each: Schema) => typeOf(each, isSent);
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" | ");
  if (schema.anyOf) return [...new Set(schema.anyOf.map(inner))].join(" | ");
  if (schema.allOf) return schema.allOf.map(inner).join(" & ");
  if (schema.items) return `${isSent ? "readonly " : ""}(${inner(schema.items)})[]`;
  if (schema.properties) {
    const fields = Object.entries(schema.properties).map(
      ([name, each]) =>
        `${JSON.stringify(name)}${schema.required?.includes(name) ? "" : "?"}: ${inner(each)}`,
    );
    return `{ ${fields.join("; ")} }`;
  }
  // An interface has no index signature, so a caller's own types would not pass for a JsonObject.
  if (isSent && schema.type === "object") return "object";
  if (isSent && schema.format === "date-time") return "string | Date";
  return schema.type ? (PRIMITIVES[schema.type] ?? schema.type) : "unknown";
}

function resultOf(verb: string, path: string, reply?: Schema) {
  if (!reply) return { type: "Promise<void>" };
  const fields = (reply.$ref ? components.schemas[reply.$ref.replace(/.*\//, "")] : reply)?.properties ?? {};
  if (fields.next_cursor && fields.items?.items && verb === "get") {
    return { type: `Pages<${typeOf(fields.items.items)}>`, isPaged: true };
  }
  const [only, other] = Object.entries(fields);
  if (only && !other && WRAPPERS.includes(only[0]))
    return { type: `Promise<${typeOf(only[1])}>`, under: only[0] };
  // What has a cursor is a feed, which is there even when its thread is not.
  const mayBeAbsent = (verb === "get" && path.includes("{") && !fields.cursor) || undefined;
  return { type: `Promise<${typeOf(reply)}${mayBeAbsent ? " | null" : ""}>`, mayBeAbsent };
}

function methodOf(name: string, verb: string, path: string, operation: Operation): string {
  const ids = operation.parameters.filter((each) => each.in === "path").map((each) => each.name);
  const query = operation.parameters.filter((each) => each.in === "query");
  const body = jsonOf(operation.requestBody);
  const properties = { ...body?.properties };
  for (const each of query) properties[each.name] = each.schema ?? jsonOf(each) ?? {};
  const isKeyed = operation.parameters.some((each) => each.name === "Idempotency-Key");
  if (isKeyed) properties.idempotency_key = { type: "string" };
  const required = [
    ...(body?.required ?? []),
    ...query.filter((each) => each.required).map((each) => each.name),
  ];
  const hasFields = Object.keys(properties).length > 0;

  const success = Object.entries(operation.responses).find(([status]) => status.startsWith("2"));
  const { type, isPaged, ...reading } = resultOf(verb, path, jsonOf(success?.[1]));
  const route = {
    method: verb.toUpperCase(),
    path: path.replace(/^\/v1/, ""),
    repeatable: operation["x-repeatable"],
    query: body && query.length ? query.map((each) => each.name) : undefined,
    ...reading,
  };
  const parameters = [
    ...ids.map((id) => `${camel(id)}: string`),
    ...(hasFields ? [`fields${required.length ? "" : "?"}: ${typeOf({ properties, required }, true)}`] : []),
    "options?: CallOptions",
  ];
  const summary = (operation.description?.split("\n\n")[0] ?? "")
    .replace(/\s+/g, " ")
    .replace(/\bNone\b/g, "null");
  return `${summary && `/** ${summary.replaceAll("*/", "* /")} */`}
    ${camel(name)}(${parameters.join(", ")}): ${type} {
      return this.http.${isPaged ? "pages" : "call"}(${JSON.stringify(route)}, [${ids.map(camel)}],
        ${hasFields ? "fields" : "{}"}, options);
    }`;
}

const groups = new Map<string, string[]>();
for (const [path, operations] of Object.entries(paths)) {
  for (const [verb, operation] of Object.entries(operations)) {
    const [name = "", group = "store"] = operation.operationId.split(".").reverse();
    // Streams speak a protocol of headers and bytes, which src/streams.ts implements.
    if (group !== "streams")
      groups.set(group, [...(groups.get(group) ?? []), methodOf(name, verb, path, operation)]);
  }
}
const classOf = (group: string) => `${camel(`_${group}`)}Api`;
const members = [...groups.keys()]
  .filter((group) => group !== "store")
  .map((group) => `readonly ${camel(group)} = new ${classOf(group)}(this.http);`);
groups.get("store")?.unshift(members.join("\n"));

const source = [
  `// Generated from the server's OpenAPI schema by \`make generate-js\`. Do not edit.
  import { type CallOptions, type Pages, Remote } from "./routes.ts";`,
  "export type JsonObject = Record<string, unknown>;",
  ...Object.entries(components.schemas)
    .filter(([, schema]) => !(schema.properties?.next_cursor && schema.properties.items))
    .map(([name, schema]) => `export type ${nameOf(name)} = ${typeOf(schema)};`),
  ...[...groups].map(
    ([group, all]) => `export class ${classOf(group)} extends Remote {\n${all.join("\n\n")}\n}`,
  ),
].join("\n\n");
const formatted = execFileSync("biome", ["format", `--stdin-file-path=${TARGET}`], {
  input: source,
}).toString();

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, formatted);
} else if (formatted !== readFileSync(TARGET, "utf8")) {
  console.error(`${TARGET} differs from the server's OpenAPI schema. Run: make generate-js`);
  process.exit(1);
}
