// A participant that keeps a durable register of the transactions that it is asked to witness.
//
//     node participant.js COORDINATOR FOLDER

const crypto = require("node:crypto");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const { connect, fromBigInt, toBigInt } = require("./connection");
const { Action, Answer, Attachment, Report, TxId } = require("./gen-nodejs/assent_types");

const name = "witness";
const thisRun = crypto.randomInt(2 ** 47);

/** An empty file for each transaction, whose name says how far it has come. */
class Register {
  constructor(folder) {
    fs.mkdirSync(folder, { recursive: true });
    this.folder = folder;
    this.sync("..");
  }

  sync(file) {
    const descriptor = fs.openSync(`${this.folder}/${file}`);
    fs.fsyncSync(descriptor);
    fs.closeSync(descriptor);
  }

  inDoubt() {
    return fs.readdirSync(this.folder).filter((file) => file.endsWith(".prepared")).map((file) => {
      const [log, epoch, session, sequence] = file.split(".")[0].split("_").map(BigInt);
      return new TxId({ log: fromBigInt(log), epoch: Number(epoch), session: fromBigInt(session), sequence: fromBigInt(sequence) });
    });
  }

  /** Any command may be a repeat. */
  obey({ action, tx }) {
    const file = `${this.folder}/${[toBigInt(tx.log), tx.epoch, toBigInt(tx.session), toBigInt(tx.sequence)].join("_")}`;
    if (action === Action.PREPARE) {
      fs.writeFileSync(`${file}.prepared`, "");
      return [new Report({ tx, answer: Answer.YES })];
    }
    if (action === Action.COMMIT) {
      if (fs.existsSync(`${file}.prepared`)) {
        fs.renameSync(`${file}.prepared`, `${file}.done`);
        console.log("witnessed a commit");
      }
      return [new Report({ tx, answer: Answer.COMMITTED })];
    }
    fs.rmSync(`${file}.prepared`, { force: true });
    return [];
  }
}

async function serve(address, register) {
  const { call, close } = await connect(address);
  try {
    await call("attach", new Attachment({ resource: name, run: thisRun, prepared: register.inDoubt() }));
    console.log("attached");
    for (;;) {
      const reports = (await call("poll", name, 5000)).flatMap((command) => register.obey(command));
      register.sync("."); // Once for the batch, and before any of it is answered.
      await call("report", name, reports);
    }
  } finally {
    close();
  }
}

async function main(address, folder) {
  const register = new Register(folder);
  for (;;) {
    await serve(address, register).catch((error) => console.error("reconnecting:", error.message));
    await sleep(250);
  }
}

main(...process.argv.slice(2));
