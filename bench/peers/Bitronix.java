import bitronix.tm.BitronixTransactionManager;
import bitronix.tm.TransactionManagerServices;
import bitronix.tm.resource.ehcache.EhCacheXAResourceProducer;
import bitronix.tm.resource.jdbc.PoolingDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/**
 * The peer's side of assent-bench. With two JDBC URLs as arguments it runs transfers, and
 * with none `commit`. Each input line "CLIENTS MILLISECONDS" is a round, answered by a line
 * "OPERATIONS PER_SECOND P50_US P99_US". The journal is forced, in batches, as by default.
 */
public class Bitronix {
  static final int ROWS = 100_000;
  static final int MOST_CLIENTS = 64;

  interface Work {
    void run(int client) throws Exception;
  }

  static class NoOp implements XAResource {
    public int prepare(Xid xid) { return XA_OK; }
    public void commit(Xid xid, boolean onePhase) {}
    public void rollback(Xid xid) {}
    public void start(Xid xid, int flags) {}
    public void end(Xid xid, int flags) {}
    public void forget(Xid xid) {}
    public Xid[] recover(int flag) { return new Xid[0]; }
    public boolean isSameRM(XAResource other) { return other == this; }
    public int getTransactionTimeout() { return 0; }
    public boolean setTransactionTimeout(int seconds) { return false; }
  }

  static BitronixTransactionManager manager;

  /** Each client has resources of its own, so that they share no lock but the journal's. */
  static Work commit() {
    NoOp[][] resources = new NoOp[MOST_CLIENTS][];
    for (int client = 0; client < MOST_CLIENTS; client++) {
      resources[client] = new NoOp[] {new NoOp(), new NoOp()};
      EhCacheXAResourceProducer.registerXAResource("first", resources[client][0]);
      EhCacheXAResourceProducer.registerXAResource("second", resources[client][1]);
    }
    return client -> {
      for (NoOp resource : resources[client]) manager.getTransaction().enlistResource(resource);
    };
  }

  static PoolingDataSource database(String name, String url) {
    PoolingDataSource pool = new PoolingDataSource();
    pool.setClassName("org.postgresql.xa.PGXADataSource");
    pool.setUniqueName(name);
    pool.setMinPoolSize(MOST_CLIENTS);
    pool.setMaxPoolSize(MOST_CLIENTS);
    pool.setPreparedStatementCacheSize(8);
    pool.getDriverProperties().setProperty("url", url);
    pool.init();
    return pool;
  }

  static void add(PoolingDataSource database, int amount) throws SQLException {
    try (Connection connection = database.getConnection();
        PreparedStatement update =
            connection.prepareStatement("update accounts set balance = balance + ? where id = ?")) {
      update.setInt(1, amount);
      update.setInt(2, ThreadLocalRandom.current().nextInt(ROWS));
      update.executeUpdate();
    }
  }

  static Work transfer(String[] urls) {
    PoolingDataSource east = database("east", urls[0]);
    PoolingDataSource west = database("west", urls[1]);
    return client -> {
      add(east, -1);
      add(west, 1);
    };
  }

  /** Returns each commit's latency, counting from before any serialization failures. */
  static List<Long> runClient(Work work, int client, long stop) throws Exception {
    List<Long> latencies = new ArrayList<>();
    for (long start = System.nanoTime(); System.nanoTime() < stop; ) {
      manager.begin();
      try {
        work.run(client);
        manager.commit();
      } catch (SQLException | javax.transaction.RollbackException conflict) {
        if (manager.getTransaction() != null) manager.rollback();
        continue;
      }
      long now = System.nanoTime();
      latencies.add(now - start);
      start = now;
    }
    return latencies;
  }

  static void round(ExecutorService threads, Work work, int clients, long millis) throws Exception {
    long start = System.nanoTime();
    List<Callable<List<Long>>> tasks = new ArrayList<>();
    for (int i = 0; i < clients; i++) {
      int client = i;
      tasks.add(() -> runClient(work, client, start + millis * 1_000_000));
    }
    List<Future<List<Long>>> results = threads.invokeAll(tasks);
    double seconds = (System.nanoTime() - start) / 1e9;

    List<Long> all = new ArrayList<>();
    for (Future<List<Long>> result : results) all.addAll(result.get());
    Collections.sort(all);
    System.out.printf(Locale.ROOT, "%d %f %f %f%n", all.size(), all.size() / seconds,
        all.get((all.size() - 1) / 2) / 1e3, all.get((all.size() - 1) * 99 / 100) / 1e3);
  }

  public static void main(String[] urls) throws Exception {
    // By default it stalls for most of a second at each rollover of a 2 MB journal, and rereads the
    // journal every minute, which takes a core from whichever side is being timed.
    TransactionManagerServices.getConfiguration()
        .setServerId("bench")
        .setMaxLogSizeInMb(512)
        .setBackgroundRecoveryIntervalSeconds(86_400);
    Work work = urls.length == 0 ? commit() : transfer(urls);
    manager = TransactionManagerServices.getTransactionManager();
    ExecutorService threads = Executors.newFixedThreadPool(MOST_CLIENTS);
    try {
      for (Scanner in = new Scanner(System.in); in.hasNextInt(); ) {
        round(threads, work, in.nextInt(), in.nextLong());
      }
    } catch (Exception error) {
      error.printStackTrace();
    }
    System.exit(0);
  }
}
