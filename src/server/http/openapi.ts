import { z } from "zod";
import { namedReplies, problem } from "./replies.ts";
import type { Route } from "./route.ts";

const needs = {
  public: "Needs no credential.",
  user: "",
  monitor: "Needs the monitor or operator role, in the home tenant or in none.",
  operator: "Needs the operator role.",
  administrator: "Needs the operator role, in the home tenant or in none.",
};

const schemaPath = (id: string): string => `#/components/schemas/${id}`;

function json(schema: z.ZodType): object {
  return { "application/json": { schema: { $ref: schemaPath(namedReplies.get(schema)?.id ?? "") } } };
}

function inputSchema(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io: "input",
    // A format says the same as its long pattern.
    override: ({ jsonSchema }) => {
      if (jsonSchema.format) delete jsonSchema.pattern;
    },
  });
  return rest;
}

function parametersOf({ path, query, headers = {} }: Route): object[] {
  const { properties = {}, required = [] } = query ? inputSchema(query) : {};
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: "header",
      description,
      schema: { type: "string" },
    })),
  ];
}

function operationOf(route: Route): object {
  const { name, summary, access = "user", decides, body, reply, produces } = route;
  const content = { ...(reply && json(reply)), ...(produces && { [produces]: { schema: { type: "string" } } }) };
  return {
    operationId: name,
    summary,
    description: `${needs[access]} ${decides ? "Refused to an agent's credential." : ""}`.trim() || undefined,
    security: access === "public" ? [] : undefined,
    parameters: parametersOf(route),
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: { "application/json": { schema: inputSchema(body) } },
    },
    responses: {
      200: { description: "Done.", content },
      default: { description: "Not done.", content: json(problem) },
    },
  };
}

/** Built from the routes' own schemas, so that it can't drift from what they accept. */
export function openApiDocument(routes: readonly Route[], url: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  const { schemas } = z.toJSONSchema(namedReplies, { uri: schemaPath });
  const bare = Object.entries(schemas).map(([id, { $id: _id, $schema: _dialect, ...schema }]) => [id, schema]);
  return {
    openapi: "3.1.0",
    info: {
      title: "Countersign",
      version: "1",
      description: "Checks, approves, runs and records a model's tool calls.",
    },
    servers: [{ url }],
    security: [{ bearer: [] }],
    paths,
    components: {
      schemas: Object.fromEntries(bare),
      securitySchemes: { bearer: { type: "http", scheme: "bearer", description: "An API key or a JWT." } },
    },
  };
}
