// Runs Perfetto's engine, from the current folder: node trace_sql_worker.js REQUEST REPLY
// The engine expects to be a web worker, so it gets the few globals that it reads, and a port.
const fs = require("fs");
const vm = require("vm");

const [requestPath, replyPath] = process.argv.slice(2);

class FileRequest {
  open(method, url) {
    this.name = url.split("/").pop();
  }

  send() {
    this.status = 200;
    this.response = new Uint8Array(fs.readFileSync(this.name)).buffer;
    this.onload?.();
  }
}

const scope = {
  ...{ TypeError, RangeError, WebAssembly, TextDecoder, TextEncoder, URL, Uint8Array },
  ...{ performance, setTimeout, clearTimeout, crypto },
  console: { log() {}, warn() {}, error: console.error },
  location: { href: "file:///engine/" },
  importScripts() {},
  WorkerGlobalScope: function () {},
  XMLHttpRequest: FileRequest,
};
scope.self = scope;
vm.runInNewContext(fs.readFileSync("engine_bundle.js", "utf8"), scope);

// The engine gives no signal that it has started, but until then Node has work pending.
process.once("beforeExit", () => {
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  scope.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(requestPath)) });
  fs.writeFileSync(replyPath, Buffer.concat(replies));
});
