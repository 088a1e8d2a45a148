/** The providers' published rules for strict schemas, written apart from the conversion that must meet them. */
const refusedByBoth = [
  "oneOf",
  "allOf",
  "not",
  "if",
  "patternProperties",
  "propertyNames",
  "prefixItems",
  "contains",
  "uniqueItems",
  "minProperties",
  "maxProperties",
];
const refusedByAnthropic = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "maxItems",
];

export function nodesOf(node) {
  const children = [...Object.values(node.properties ?? {}), ...Object.values(node.$defs ?? {}), ...(node.anyOf ?? [])];
  return [node, ...[...children, ...(node.items ? [node.items] : [])].flatMap(nodesOf)];
}

export function strictFaults(schema, provider) {
  const faults = schema.type === "object" && !schema.anyOf ? [] : ["the root is no object"];
  for (const node of nodesOf(schema)) {
    const refused = provider === "openai" ? refusedByBoth : [...refusedByBoth, ...refusedByAnthropic];
    faults.push(...refused.filter((keyword) => keyword in node));
    if (!node.type && !node.anyOf && !node.$ref) faults.push("no type");
    if (node.type && node.anyOf) faults.push("type beside anyOf");
    if (provider === "anthropic" && node.minItems > 1) faults.push("minItems");
    if (![node.type].flat().includes("object")) continue;
    if (node.additionalProperties !== false) faults.push("an open object");
    if (provider === "openai" && Object.keys(node.properties).some((name) => !node.required.includes(name))) {
      faults.push("an optional property");
    }
  }
  return faults;
}

/** Arguments as a model in OpenAI's strict mode must write them: with a null for each property that it leaves out. */
export function withNulls(value, node) {
  const shape = node?.anyOf?.find(({ type }) => type === (Array.isArray(value) ? "array" : "object")) ?? node;
  if (Array.isArray(value)) return value.map((item) => withNulls(item, shape?.items));
  if (!value || typeof value !== "object" || !shape?.properties) return value;
  const filled = Object.entries(shape.properties).map(([name, child]) => [name, withNulls(value[name] ?? null, child)]);
  return { ...value, ...Object.fromEntries(filled) };
}
