// Starts the client in CLIENT for the conformance suite, which gives the server's URL as an argument.
// The client is told what a user would tell it, and nothing of the scenario.

const { withBrowser } = require("./browser.cjs");

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
for (const name of Object.keys(process.env)) {
  if (name.startsWith("MCP_CONFORMANCE_")) delete process.env[name];
}
withBrowser(process.env.CLIENT, ["test-tool"], {
  MCP_URL: process.argv[2],
  CLIENT_ID: given.client_id,
  CLIENT_SECRET: given.client_secret,
  CLIENT_ISSUER: given.issuer,
});
