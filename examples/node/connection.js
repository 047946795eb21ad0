// A connection to an Assent server, on nothing but stock Thrift.
// Make gen-nodejs with: npm ci && npm run generate -- path/to/assent.thrift

const crypto = require("node:crypto");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const thrift = require("thrift");

const Coordinator = require("./gen-nodejs/Coordinator");
const { PROTOCOL_VERSION } = require("./gen-nodejs/assent_types");

function readToken() {
  const config = process.env.XDG_CONFIG_HOME || `${os.homedir()}/.config`;
  return fs.readFileSync(process.env.ASSENT_TOKEN_FILE || `${config}/assent/token`, "utf8").trim();
}

/** Stands for the token at one store, which then cannot use it anywhere else. */
function passFor(store) {
  const digest = crypto.createHash("sha256").update(readToken()).digest("hex");
  const proof = crypto.createHmac("sha256", digest).update(`store ${store}`).digest("hex");
  return `pass.${digest.slice(0, 16)}.${proof}`;
}

/** Uses TLS if $ASSENT_TLS_CA names an authority, and always beyond loopback. */
function dial(address) {
  const [, host, port] = address.match(/^\[?(.*?)\]?:(\d+)$/);
  const options = { transport: thrift.TFramedTransport, protocol: thrift.TBinaryProtocol };
  const authority = process.env.ASSENT_TLS_CA;
  const isLoopback = host === "localhost" || host === "::1" || (net.isIPv4(host) && host.startsWith("127."));
  if (!authority && isLoopback) return thrift.createConnection(host, port, options);
  const ca = authority ? fs.readFileSync(authority) : undefined;
  return thrift.createSSLConnection(host, port, { ...options, ca, rejectUnauthorized: true });
}

/** Works for a store too, whose calls are some of the coordinator's. */
async function connect(address, store) {
  const connection = dial(address);
  const client = thrift.createClient(Coordinator, connection);

  // Thrift would leave a call waiting for ever once its connection had closed.
  const waiting = new Set();
  let loss = null;
  const lose = (error) => {
    loss ??= error;
    for (const reject of waiting) reject(loss);
  };
  connection.on("error", lose).on("close", () => lose(new Error(`lost the connection to ${address}`)));
  const call = (method, ...values) => new Promise((resolve, reject) => {
    if (loss) return reject(loss);
    waiting.add(reject);
    Promise.resolve(client[method](...values)).then(resolve, reject).finally(() => waiting.delete(reject));
  });

  const welcome = await call("hello", PROTOCOL_VERSION, store ? passFor(store) : readToken(), 0, 0, null);
  return { call, welcome, close: () => connection.destroy() };
}

/** Thrift's 64-bit integers, to and from BigInt. */
const toBigInt = (number) => number.toBuffer().readBigInt64BE();

function fromBigInt(number) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(number);
  return new thrift.Int64(bytes);
}

module.exports = { connect, fromBigInt, toBigInt };
