import assert from "node:assert/strict";
import { test } from "node:test";

import { Webhook, WebhookVerificationError } from "standardwebhooks";

import { startFormhook, startReceiver, until } from "./harness.js";

test("the stock library takes the secret as it is, and verifies a webhook", async (t) => {
  const [site, receiver] = [await startFormhook(t), await startReceiver(t)];
  const form = await site.api("POST", "/forms", { title: "Contact", webhook_url: receiver.url });
  const { secret } = await site.api("GET", `/forms/${form.id}/webhook?reveal=true`);
  await fetch(form.endpoint, { method: "POST", body: new URLSearchParams({ name: "Zoë 🎉" }) });

  const { headers, body } = await until(() => receiver.hits[0]);
  assert.deepEqual(new Webhook(secret).verify(body, headers).values, { name: "Zoë 🎉" });
  assert.throws(() => new Webhook(secret).verify(body.replace("Zoë", "Eve"), headers), WebhookVerificationError);
});
