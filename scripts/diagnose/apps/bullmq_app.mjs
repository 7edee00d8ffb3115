// A BullMQ queue and its worker. usage: node bullmq_app.mjs PORT leaking|healthy
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";

// Unlike `import`, this looks in NODE_PATH.
const { Queue, Worker } = createRequire(import.meta.url)("bullmq");

const [port, state] = process.argv.slice(2);
const connection = { host: "127.0.0.1", port: Number(port) };
const kept = state === "leaking" ? {} : { removeOnComplete: { count: 20 }, removeOnFail: { count: 20 } };

new Worker("thumbnails", async () => "done", { connection, ...kept });
const queue = new Queue("thumbnails", { connection, streams: { events: { maxLen: 100 } } });
setInterval(() => queue.add("resize", { image: randomBytes(8000).toString("hex") }), 200);
