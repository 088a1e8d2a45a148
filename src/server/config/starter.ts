import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { configJsonSchema } from "./settings.ts";

export const schemaFileName = "countersign.schema.json";

/** Lines that start with "# " at any depth are examples that work once uncommented. Those with "##" are prose. */
export const starterConfig = `# yaml-language-server: $schema=./${schemaFileName}
## Start it with: countersign serve
## Paths are relative to this file. \${NAME} and \${NAME:-default} take values from the environment.

## An SQLite file, or a postgres:// URL.
store: countersign.db

## Where tools come from. A tool that has no rule is a write, and waits for its requester's approval.
sources:
  ## An MCP server. For one on HTTP, give "url" and "headers" in place of "command", "args" and "env".
  # tracker:
  #   command: node
  #   args: [./tracker-server.js]
  #   env:
  #     TRACKER_TOKEN: \${TRACKER_TOKEN}
  #   tools:
  #     search_issues: { effect: read }
  #     close_issue: { approval: never }
  #     create_issue:
  #       ## Rules are CEL, over "principal" and "input". One that errors denies.
  #       allow: input.project != 'legal' || 'counsel' in principal.roles
  #       approval:
  #         - { when: input.project == 'security', needs: { role: manager } }
  #         - { needs: self }
  #       key: input.project + '/' + input.title
  #       rateLimit: { calls: 20, perMs: 3600000 }
  #       ## If it times out, ask before anyone sends it again.
  #       reconcile:
  #         tool: search_issues
  #         arguments: { query: input.title }
  #         applied: result.issues.exists(issue, issue.title == input.title)
  #         output: result.issues.filter(issue, issue.title == input.title)[0]
  #       undo:
  #         tool: close_issue
  #         arguments: { number: output.number }

  ## Chosen operations of a REST API. GET is a read.
  # shop:
  #   openapi: ./shop.openapi.yaml
  #   headers:
  #     Authorization: Bearer \${SHOP_TOKEN}
  #   tools:
  #     getOrder: { output: [id, status, total] }
  #     refundOrder: { approval: { role: manager }, resource: "'order:' + input.id", idempotent: true }

  ## Your own TypeScript or JavaScript, and a folder of skills.
  # own:
  #   module: ./tools.ts
  # handbook:
  #   skills: ./skills

server:
  host: 127.0.0.1
  port: 8787

## With no keys or issuers, it serves this machine only, and every caller is the user "local".
## \`countersign keys create\` makes a key, and prints its entry.
auth:
  # principals:
  #   alice: { roles: [manager] }
  # issuers:
  #   - { issuer: "https://login.example.com", audience: "https://tools.example.com/mcp" }

## Who is told when an approval or an unknown outcome awaits someone.
# notify:
#   - { type: slack, url: "\${SLACK_WEBHOOK_URL}" }
`;

/** Writes the JSON Schema beside a config, and returns its path. */
export async function writeSchema(configFile: string): Promise<string> {
  const file = join(dirname(configFile), schemaFileName);
  await writeFile(file, `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
  return file;
}

/** Never replaces a file. */
export async function writeStarter(file: string): Promise<void> {
  await writeFile(file, starterConfig, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "EEXIST")
      throw new Error(`${file} exists already. \`countersign init --schema-only\` renews just its schema.`);
    throw error.code === "ENOENT" ? new Error(`There is no folder ${dirname(file)}.`) : error;
  });
}
