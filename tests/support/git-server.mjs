// git's own HTTP backend behind a token, for the mock world. It notes each credential that it is shown, and where.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

const [root, token, elsewhere] = process.argv.slice(2);

createServer((request, response) => {
  const { pathname, search } = new URL(request.url, "http://mock");
  const given = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
  if (given) appendFileSync(`${root}/credentials`, `${request.headers.host}${pathname} ${given}\n`);
  if (pathname.startsWith("/moved.git"))
    return response.writeHead(302, { location: `${elsewhere}${pathname.replace("moved", "app")}${search}` }).end();
  if (given !== `x-access-token:${token}`)
    return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();

  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "test",
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
  };
  const backend = spawn("git", ["http-backend"], { env });
  request.pipe(backend.stdin.on("error", () => {}));
  let head = Buffer.alloc(0);
  backend.stdout.on("data", function readHead(chunk) {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return;
    const headers = Object.fromEntries(
      head
        .toString("latin1", 0, end)
        .split("\r\n")
        .map((line) => line.split(": ")),
    );
    response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).write(head.subarray(end + 4));
    backend.stdout.off("data", readHead).pipe(response);
  });
}).listen(8080, "0.0.0.0", () => console.log("listening"));
