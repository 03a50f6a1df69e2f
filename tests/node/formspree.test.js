// Formspree's own client, with nothing changed but its `endpoint`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createClient } from "@formspree/core";

import { startFormhook } from "./harness.js";

const fields = [
  { key: "email", type: "email", label: "Email", validation: { required: true } },
  { key: "message", type: "textarea", label: "Message", validation: { required: true } },
];

function formData(values) {
  const data = new FormData();
  for (const [name, value] of Object.entries(values)) data.append(name, value);
  return data;
}

for (const [kind, encode] of [["an object", (values) => values], ["FormData", formData]]) {
  test(kind, async (t) => {
    const site = await startFormhook(t);
    const { id } = await site.api("POST", "/forms", { title: "Contact", definition: { fields } });
    const submit = (form, values) => createClient().submitForm(form, encode(values), { endpoint: site.url });
    const values = { email: "ada@site.test", message: "Grüße" };

    await t.test("success", async () => {
      const result = await submit(id, { ...values, _gotcha: "" });
      assert.deepEqual({ ...result }, { kind: "success", next: `${site.url}/f/${id}/thanks` });
      const { items } = await site.api("GET", `/forms/${id}/submissions`);
      assert.deepEqual(items.map((item) => item.values), [values]);
    });

    await t.test("field errors", async () => {
      const result = await submit(id, { email: "", message: "" });
      assert.deepEqual(result.getAllFieldErrors().map(([field]) => field), ["email", "message"]);
      assert.deepEqual(result.getFieldErrors("email").map(({ code }) => code), ["UNSPECIFIED"]);
      assert.match(result.getFieldErrors("email")[0].message, /required/);
      assert.deepEqual(result.getFormErrors(), []);
    });

    await t.test("form errors", async () => {
      await site.api("PATCH", `/forms/${id}`, { status: "paused" });
      for (const [form, message] of [[id, /paused/], ["missing", /no such form/]]) {
        const result = await submit(form, values);
        assert.match(result.getFormErrors()[0].message, message);
        assert.deepEqual(result.getAllFieldErrors(), []);
      }
    });
  });
}
