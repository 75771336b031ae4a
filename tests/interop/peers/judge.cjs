// Says why the official TypeScript client rejects each server in a file, or null if it does not.
// A server is a `command` with `args`, a `url`, or a `result` to give for one `method`.

const { readFileSync } = require("node:fs");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const USES = {
  "tools/list": (client) => client.listTools(),
  "resources/list": (client) => client.listResources(),
  "resources/templates/list": (client) => client.listResourceTemplates(),
  "prompts/list": (client) => client.listPrompts(),
  "tools/call": (client) => client.callTool({ name: "a", arguments: {} }),
  "resources/read": (client) => client.readResource({ uri: "a:b" }),
  "prompts/get": (client) => client.getPrompt({ name: "a" }),
  "completion/complete": (client) =>
    client.complete({ ref: { type: "ref/prompt", name: "a" }, argument: { name: "a", value: "" } }),
};

function answering({ method, result, era }) {
  const capabilities = { tools: {}, resources: {}, prompts: {}, completions: {} };
  const cached = { resultType: "complete", ttlMs: 0, cacheScope: "public" };
  const results = {
    "server/discover": { ...cached, supportedVersions: ["2026-07-28"], capabilities },
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "a", version: "1" } },
    "tools/list": { ...(era === "modern" && cached), tools: [] },
    [method]: result,
  };
  return {
    async start() {},
    async close() {},
    async send({ id, method }) {
      if (id !== undefined) queueMicrotask(() => this.onmessage({ jsonrpc: "2.0", id, result: results[method] }));
    },
  };
}

async function use(client, server) {
  if (server.method) {
    await client.connect(answering(server), { timeout: 2000 });
    return USES[server.method]?.(client);
  }
  const { url, command, args } = server;
  await client.connect(url ? new StreamableHTTPClientTransport(new URL(url)) : new StdioClientTransport({ command, args }));
  for (const list of ["tools", "resources", "prompts"]) {
    if (client.getServerCapabilities()[list]) await USES[`${list}/list`](client);
  }
  if (server.era === "legacy") await client.ping();
}

async function judge(server) {
  const mode = server.era === "legacy" ? "legacy" : server.method ? { pin: "2026-07-28" } : "auto";
  const client = new Client({ name: "interop", version: "1.0.0" }, { versionNegotiation: { mode } });
  // A message that it cannot read is reported here, and its request is left waiting.
  const discarded = new Promise((_, reject) => server.method && (client.onerror = reject));
  try {
    await Promise.race([use(client, server), discarded]);
    return null;
  } catch (error) {
    return String(error.message);
  } finally {
    await client.close();
  }
}

async function main(file) {
  const verdicts = [];
  for (const server of JSON.parse(readFileSync(file))) verdicts.push(await judge(server));
  process.stdout.write(JSON.stringify(verdicts), () => process.exit(0));
}

main(process.argv[2]);
