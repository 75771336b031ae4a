// A host for MCP Apps: the official client on stdio, and the official AppBridge in headless Chromium.
// It calls a tool, shows its page, clicks the buttons that it is given, and prints what happened.
//
//     app_host.cjs CHROMIUM SERVER TOOL BUTTON...

const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const { EXTENSION_ID, RESOURCE_MIME_TYPE } = require("@modelcontextprotocol/ext-apps/server");
const { chromium } = require("playwright-core");
const { build } = require("rolldown");

const BRIDGE = require.resolve("@modelcontextprotocol/ext-apps/app-bridge");
const HOST = { name: "interop", version: "1.0.0" };
// What the extension gives a page that declares no domains.
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

// Runs in the browser.
async function showApp({ host, policy, html, result }) {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.csp = policy;
  document.body.append(frame);
  const bridge = new Apps.AppBridge(null, host, { serverTools: {} });
  bridge.onerror = (error) => console.error(error.message);
  bridge.oncalltool = (params) => callTool(params);
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: {} });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new Apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  window.closeApp = () => bridge.teardownResource({});
}

async function main(executablePath, command, name, ...clicks) {
  const { getToolUiResourceUri, isToolVisibilityAppOnly } = require(BRIDGE);
  const client = new Client(HOST, {
    versionNegotiation: { mode: "auto" },
    capabilities: { extensions: { [EXTENSION_ID]: { mimeTypes: [RESOURCE_MIME_TYPE] } } },
  });
  await client.connect(new StdioClientTransport({ command }));
  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find((tool) => tool.name === name));
  const { contents } = await client.readResource({ uri });
  const html = contents.find((part) => part.mimeType === RESOURCE_MIME_TYPE).text;
  const result = await client.callTool({ name, arguments: {} });
  const bundle = await build({
    input: BRIDGE,
    platform: "browser",
    write: false,
    output: { format: "iife", name: "Apps" },
  });

  const seen = { calls: [], statuses: [], errors: [] };
  seen.appOnly = tools.filter(isToolVisibilityAppOnly).map((tool) => tool.name);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => seen.errors.push(error.message));
    page.on("console", (line) => line.type() === "error" && seen.errors.push(line.text()));
    await page.exposeFunction("callTool", (params) => {
      seen.calls.push({ name: params.name, arguments: params.arguments });
      return client.callTool(params);
    });
    await page.addScriptTag({ content: bundle.output[0].code });
    await page.evaluate(showApp, { host: HOST, policy: POLICY, html, result });

    const app = page.frameLocator("iframe");
    const status = app.getByRole("status");
    for (const label of clicks) {
      const before = await status.textContent();
      await app.getByRole("button", { name: label }).click();
      seen.statuses.push(await status.filter({ hasNotText: before }).textContent());
    }
    seen.buttons = await app.getByRole("button").allTextContents();
    await page.evaluate(() => closeApp());
  } finally {
    console.log(JSON.stringify(seen));
    await browser.close();
    await client.close();
  }
}

main(...process.argv.slice(2));
