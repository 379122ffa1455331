import { createServer } from "node:http";

const port = process.env.PORT;
createServer((_, reply) => reply.end(`api on ${port}\n`)).listen(port, "127.0.0.1");
