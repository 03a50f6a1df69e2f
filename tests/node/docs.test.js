// The API's viewer, in Chromium.

import assert from "node:assert/strict";
import { request as forward } from "node:http";
import { test } from "node:test";
import { serve, startBrowser, startFormhook } from "./harness.js";

test("/docs loads nothing else, and tries a route under the path that a proxy gives it", async (t) => {
  const site = await startFormhook(t);
  const proxy = await serve(t, (request, response) => {
    const passOn = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    forward(site.url + request.url.replace(/^\/forms/, ""), passOn).end();
  });
  const page = await (await startBrowser(t)).newPage();
  const asked = [];
  page.on("request", (request) => /^http/.test(request.url()) && asked.push(request.url()));

  await page.goto(`${proxy}/forms/docs`);
  await page.locator('[data-path="/health"]').click();
  await page.getByRole("button", { name: "Try it out" }).click();
  const answered = page.waitForResponse(/health/);
  await page.getByRole("button", { name: "Execute" }).click();
  assert.equal((await answered).status(), 200);
  assert.deepEqual(asked, [`${proxy}/forms/docs`, `${proxy}/forms/health`]);
});
