// Runs a client and plays its user's browser: opens each address that it prints after "open ",
// follows redirects on loopback, and fills in oidc-provider's two forms.
//
// Usage: browser.cjs PROGRAM ARGUMENT...

const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const cookies = new Map();

async function visit(address) {
  let url = new URL(address);
  let form;
  for (let hop = 0; hop < 20; hop++) {
    if (!["127.0.0.1", "localhost"].includes(url.hostname)) throw new Error(`${url} is not on loopback`);
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body: form,
      headers: { cookie: [...cookies.values()].join("; ") },
      redirect: "manual",
    });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await response.text();
    if (response.status >= 400) throw new Error(`${response.status} from ${url}: ${page}`);
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    const next = response.headers.get("location") ?? page.match(/action="([^"]+)"/)?.[1];
    if (!next) return;
    url = new URL(next, url);
    form = prompt && new URLSearchParams({ prompt, login: "customer", password: "any" });
  }
  throw new Error(`${address} never led back to the client`);
}

function withBrowser(program, args, env) {
  const client = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "inherit", "pipe"] });
  createInterface({ input: client.stderr }).on("line", (line) => {
    console.error(line);
    const address = line.match(/open (http\S+)/)?.[1];
    if (!address) return;
    visit(address).catch((error) => {
      // A client that rejects the callback may exit before it has answered.
      if (error.cause) return console.error(`browser: ${error.cause}`);
      console.error(`browser: ${error}`);
      client.kill();
    });
  });
  client.on("close", (code) => process.exit(code ?? 2));
}

module.exports = { withBrowser };
if (require.main === module) withBrowser(process.argv[2], process.argv.slice(3));
