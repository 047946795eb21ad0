// Moves money between two stores, with the participant of participant.js as a witness.
//
//     node client.js COORDINATOR

const { setTimeout: sleep } = require("node:timers/promises");

const { connect, fromBigInt, toBigInt } = require("./connection");
const { Enlistment, Failure, Outcome, TxId, Work } = require("./gen-nodejs/assent_types");

class Teller {
  count = 0n;

  async open(address) {
    this.address = address;
    this.coordinator = await connect(address);
    this.stores = { main: await this.openStore("main"), east: await this.openStore("east") };
  }

  /** An empty address means that the coordinator serves the store itself. */
  async openStore(name) {
    const address = await this.coordinator.call("locate", name);
    return address ? connect(address, name) : this.coordinator;
  }

  close() {
    for (const server of [this.coordinator, ...Object.values(this.stores)]) server.close();
  }

  async transfer(amount) {
    const { welcome } = this.coordinator;
    const tx = new TxId({ ...welcome, sequence: fromBigInt(toBigInt(welcome.sequence) + ++this.count) });
    const add = (resource, key, by) => this.stores[resource].call("add", new Work({ resource, tx }), key, by);
    const abort = (message) => this.coordinator.call("abort", tx, Object.keys(this.stores), new Failure({ message }));

    let alice, bob;
    try {
      alice = await add("main", "alice", -amount);
      bob = await add("east", "bob", amount);
    } catch (error) {
      return abort(error.message);
    }
    if (Number(alice.value) < -100) return abort("alice is overdrawn");
    return this.commit(tx, [
      new Enlistment({ resource: "main", branch: alice.branch }),
      new Enlistment({ resource: "east", branch: bob.branch }),
      new Enlistment({ resource: "witness" }),
    ]);
  }

  /** If the reply is lost, asks. To run the transfer again could pay twice. */
  async commit(tx, enlistments) {
    const unheard = () => ({ outcome: Outcome.PENDING });
    let verdict = await this.coordinator.call("commit", tx, enlistments, 60_000, null, []).catch(unheard);
    while (verdict.outcome === Outcome.PENDING) {
      await sleep(250);
      this.close();
      verdict = await this.open(this.address).then(() => this.coordinator.call("abort", tx, [])).catch(unheard);
    }
    return verdict;
  }
}

async function main(address) {
  const teller = new Teller();
  await teller.open(address);
  for (const amount of [30, 500, 70]) {
    const verdict = await teller.transfer(amount);
    console.log(`${amount}:`, verdict.outcome === Outcome.COMMITTED ? "committed" : verdict.cause.message);
  }
  teller.close();
}

main(...process.argv.slice(2));
