// Uses `workbook web` in headless Chromium as a learner and a teacher would, and prints what they saw.
// It runs in a workspace that has wrong.txt, right.txt and an export in site/.
//
//     web.cjs CHROMIUM EXERCISE ADDRESS

const { appendFileSync, copyFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const SCRIPT = "<script>document.title = 'ran'</script>";
const seen = { errors: [], overflow: [] };

// On a phone, no page may need scrolling sideways.
async function noteOverflow(page) {
  const usual = page.viewportSize();
  await page.setViewportSize({ width: 375, height: 700 });
  if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) seen.overflow.push(page.url());
  await page.setViewportSize(usual);
}

async function takeLesson(page, address, exercise) {
  await page.goto(address);
  await noteOverflow(page);
  await page.getByRole("link", { name: "Begin with" }).click();
  await page.getByText("the starter, as it came").waitFor();

  copyFileSync("wrong.txt", exercise);
  const marked = page.locator(".row.marked", { hasText: "document.title" });
  seen.marked = await marked.locator(".label b").textContent();
  seen.scriptIsText = (await marked.locator(".message").innerText()).includes(SCRIPT);
  seen.title = await page.title();
  await page.keyboard.press("h");
  seen.hint = await page.locator(".hint .eyebrow").textContent();
  await noteOverflow(page);

  copyFileSync("right.txt", exercise);
  seen.verdict = await page.locator(".passed h2").textContent();
  seen.score = await page.locator("#passed").textContent();
  await page.locator(".row summary").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  seen.openedByKeys = await page.locator(".row[open] .unseen").textContent();

  // The page follows a save of another lesson, and does not bounce on the way back.
  appendFileSync(exercise.replace("first-reply.rs", "envelope.rs"), "// Begun.\n");
  await page.waitForURL(/lesson-envelope/);
  await page.locator(".failed").waitFor();
  await page.goBack();
  await page.locator("#verdict:not(.stale) .passed").waitFor();
}

async function stepThroughCompare(page) {
  await page.getByRole("link", { name: "Compare", exact: true }).click();
  const selected = page.locator(".row.selected .label b");
  await selected.waitFor();
  await noteOverflow(page);
  for (seen.steps = []; await selected.count(); await page.keyboard.press("ArrowRight")) {
    seen.steps.push(await selected.textContent());
    const shown = await page.locator(".row:visible").count();
    if (shown !== seen.steps.length) seen.errors.push(`${shown} rows at message ${seen.steps.length}`);
  }
  seen.totals = await page.locator(".totals b:visible").allTextContents();

  await page.locator("[name=replicas]").selectOption("3");
  await page.getByRole("button", { name: "Run" }).click();
  await page.locator(".run").nth(2).waitFor({ state: "attached" });
  seen.replicaLanes = await page.locator(".era").first().locator(".lane").allTextContents();
  for (const key of ["End", "ArrowRight", "End", "ArrowRight", "End"]) await page.keyboard.press(key);
  seen.killed = await page.locator(".row.killed:visible").count();
}

async function readExport(page) {
  await page.goto(pathToFileURL("site/index.html").href);
  await page.getByRole("link", { name: "Your first reply" }).click();
  seen.exported = await page.locator("h1").innerText();
  await noteOverflow(page);
  await page.getByRole("link", { name: "level1" }).click();
  const question = page.locator(".question").first();
  await question.getByLabel("The client inside the host").check();
  await question.getByRole("button").click();
  seen.quiz = await question.locator(".reason > b").textContent();
}

// The other origin is a server of this script's own, and its page even has the token.
async function comeAsStranger(page, address) {
  seen.withoutToken = (await page.goto(new URL("/", address).href)).status();
  const action = `${address}check/first-reply`;
  const other = createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<form method="post" action="${action}"><button>Send</button></form>`);
  });
  await new Promise((listening) => other.listen(0, "127.0.0.1", listening));
  other.unref();
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  const [response] = await Promise.all([page.waitForResponse(action), page.getByRole("button").click()]);
  seen.fromForeignOrigin = response.status();
}

async function main(executablePath, exercise, address) {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(500_000);
    page.on("pageerror", (error) => seen.errors.push(error.message));
    page.on("console", (line) => line.type() === "error" && seen.errors.push(line.text()));
    await takeLesson(page, address, exercise);
    await stepThroughCompare(page);
    await readExport(page);
    await comeAsStranger(await browser.newPage(), address);
  } finally {
    console.log(JSON.stringify(seen));
    await browser.close();
  }
}

main(...process.argv.slice(2));
