// As sign_in.py, through the official TypeScript SDK, which leaves storage and the callback to its user.

const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");

async function main(era, server, calls) {
  const listener = createServer((_, response) => response.end("Signed in.")).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;
  const kept = {};
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: "interop", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    state: () => (kept.state = randomUUID()),
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization(url) {
      kept.arrival = once(listener, "request");
      console.error(`To sign in, open ${url}`);
    },
  };

  let transport;
  // The SDK fails a request for which it has sent the user to the browser.
  async function authorized(request) {
    try {
      return await request();
    } catch (error) {
      if (!kept.arrival) throw error;
      const [arrival] = await kept.arrival;
      delete kept.arrival;
      const query = new URL(arrival.url, redirectUrl).searchParams;
      if (query.get("state") !== kept.state) throw new Error("the callback has another state");
      await transport.finishAuth(query);
      return request();
    }
  }

  const client = await authorized(async () => {
    const versionNegotiation = { mode: era === "modern" ? "auto" : "legacy" };
    const client = new Client({ name: "interop", version: "1.0.0" }, { versionNegotiation });
    transport = new StreamableHTTPClientTransport(new URL(server), { authProvider });
    await client.connect(transport);
    return client;
  });
  const answers = [];
  for (const [name, given] of JSON.parse(calls)) {
    const result = await authorized(() => client.callTool({ name, arguments: given }));
    answers.push({ isError: result.isError ?? false, structured: result.structuredContent });
  }
  console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), answers }));
  await client.close();
  listener.close().closeAllConnections();
}

main(...process.argv.slice(2));
