// Calls every tool with the official TypeScript SDK's client, which checks each
// result against the tool's output schema. With no arguments it starts devctl on
// stdio; else they are a URL and a token.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function until(holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await pause(10)) {
    assert.ok(Date.now() < deadline, `waited in vain until ${holds}`);
  }
}

async function exercise(client) {
  const unused = new Set((await client.listTools()).tools.map((tool) => tool.name));
  async function call(name, args = {}, options = {}) {
    unused.delete(name);
    const result = await client.callTool({ name, arguments: args }, undefined, options);
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    assert.equal(Boolean(result.isError), result.structuredContent.ok === false);
    return result.structuredContent;
  }
  const states = (status) => status.services.map((service) => service.state);

  assert.deepEqual((await call("list")).services.map((service) => service.name), ["api", "db"]);
  assert.deepEqual((await call("plan")).waves, [["db"], ["api"]]);
  assert.equal((await call("why", { name: "broken" })).state, "would_run");
  assert.equal((await call("run", { task: "broken" })).exit_code, 3);
  assert.equal((await call("runs")).runs[0].exit_code, 3);

  assert.deepEqual(states((await call("up")).status), ["running", "running"]);
  assert.match((await call("run", { task: "test" })).nodes.at(-1).output, /^api of default/);
  assert.equal((await call("logs", { services: ["db"], grep: "^start db", wait_seconds: 50 })).lines[0].line, "start db");
  assert.equal((await call("exec", { service: "db", command: ["echo $DEVCTL_SERVICE"] })).stdout, "db\n");
  assert.equal((await call("restart")).ok, true);
  assert.deepEqual(states(await call("reload")), ["running", "running"]);
  assert.deepEqual((await call("stop")).stopped.sort(), ["api", "db"]);

  const abort = new AbortController();
  const progress = [];
  const slow = assert.rejects(call("run", { task: "slow" }, { signal: abort.signal, onprogress: (news) => progress.push(news.message) }));
  await until(() => fs.existsSync("began") && progress.includes("slow: running"));
  abort.abort();
  await slow;
  await until(() => fs.existsSync("cleaned"));
  await until(async () => states(await call("status")).every((state) => state === "stopped"));
  assert.deepEqual([...unused], []);
}

async function main([url, token]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
    : new StdioClientTransport({ command: "devctl", args: ["mcp", "--allow-exec"], env: process.env }));
  try {
    await exercise(client);
  } finally {
    await client.close();
  }
  console.log("all held");
}

main(process.argv.slice(2));
