// The official TypeScript client: node client.mjs VERSION (URL AUTHORIZATION | COMMAND [ARGUMENT...])
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [version, target, ...args] = process.argv.slice(2);
const mode = version === "2026-07-28" ? { pin: version } : "legacy";
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { authorization: args[0] } },
      })
    : new StdioClientTransport({ command: target, args, stderr: "ignore" }),
);
assert.equal(client.getNegotiatedProtocolVersion(), version);

const { tools } = await client.listTools();
assert.deepEqual(
  tools.map((tool) => tool.name),
  ["sequentialthinking", "resume_thinking", "search_thoughts"],
);

const think = async (step) => {
  const result = await client.callTool({
    name: "sequentialthinking",
    arguments: { totalThoughts: 2, nextThoughtNeeded: step.thoughtNumber < 2, ...step },
  });
  return result.structuredContent;
};
const { sessionId } = await think({ thought: "Is the café open?", thoughtNumber: 1 });
const second = await think({ thought: "It is 🎉", thoughtNumber: 2, sessionId });
assert.equal(second.thoughtHistoryLength, 2);

const resumed = await client.callTool({ name: "resume_thinking", arguments: { sessionId } });
assert.match(resumed.content[0].text, /#2 Conclusion: It is 🎉/);

const { resources } = await client.listResources();
const { contents } = await client.readResource({ uri: resources[0].uri });
assert.match(contents[0].text, /Is the café open\?/);

const prompt = await client.getPrompt({
  name: "sequential-thinking-guidance",
  arguments: { problem: "tea" },
});
assert.match(prompt.messages[0].content.text, /Problem: tea$/);
await client.close();
