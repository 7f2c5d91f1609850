// A real OAuth authorization server on loopback: node issuer.mjs PORT RESOURCE_URL [ALGORITHM]
//
// Run it in the folder where oidc-provider is installed. Once it listens, it prints its URL and its
// private key, which is new at each start. Its clients are `one`, `two` and `three`, each with its
// name as its secret, and it grants them any scope. A token request may set `claims`, a JSON object
// that overrides the token's own.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";

const [port, resource, alg] = process.argv.slice(2);
console.info = console.error; // the library's notices stay off stdout
const { Provider } = createRequire(join(process.cwd(), "package.json"))("oidc-provider");

const server = createServer().listen(Number(port), "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: ["one", "two", "three"].map((name) => ({
    client_id: name,
    client_secret: name,
    grant_types: ["client_credentials"],
    response_types: [],
  })),
  jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID(), alg }] },
  ttl: { ClientCredentials: 600 },
  formats: {
    customizers: {
      jwt: (ctx, _, { payload }) => Object.assign(payload, JSON.parse(ctx.oidc.body.claims ?? "{}")),
    },
  },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      defaultResource: () => resource,
      getResourceServerInfo: (ctx, audience) => ({
        audience,
        scope: ctx.oidc.params.scope ?? "",
        accessTokenFormat: "jwt",
      }),
    },
  },
});
server.on("request", provider.callback());
console.log(issuer, JSON.stringify(privateKey.export({ format: "jwk" })));
