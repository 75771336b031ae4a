// oidc-provider as an authorization server. It takes any client and any user, and issues JWTs for
// the resource that is asked for, with the scopes that are this script's arguments.

const { generateKeyPairSync, randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { Provider } = require("oidc-provider");

const scopes = process.argv.slice(2);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", ...scopes],
    // rmcp and the TypeScript SDK register with their first scopes. Held to those, they could not step up.
    extraClientMetadata: { properties: ["scope"], validator: (_, key, __, client) => void delete client[key] },
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  });
  server.on("request", provider.callback());
  console.log(`listening on ${issuer}`);
});
