// The API's reference. Its description needs the key like any other route, so it is fetched here.

import { call, storedKey } from "./client.js";

const { data: spec } = await call("openapi.json");
const reference = SwaggerUIBundle({
  spec,
  dom_id: "#reference",
  validatorUrl: null,
  onComplete: () => storedKey() && reference.preauthorizeApiKey("key", storedKey()),
});
