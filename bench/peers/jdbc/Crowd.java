import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;

/**
 * Clients that query tables while they are being loaded. It prints a line for each query: "ok" or "left", and the
 * seconds; or "failed", and why.
 *
 * <p>Each load has the ids from 1 to ROWS. The table `every_N` is overwritten by every Nth load, and the others are
 * appended to it. The arguments are: URL CLIENTS SECONDS ROWS N...
 */
public class Crowd {
    private static final String HTTP = ";transportMode=http;httpPath=cliservice";
    /** Longer than a query waits for its client. */
    private static final long PAUSE_MILLISECONDS = 4000;

    private enum Habit { SUMS, JOINS, READS, RECONNECTS, DAWDLES }

    private final String url;
    private final long rows;
    private final int[] cycles;
    private final Habit habit;
    private final Random random;
    /** The last load that this client has seen, for each table. */
    private final long[] seen;

    private Crowd(int number, String url, long rows, int[] cycles) {
        this.url = number % 3 == 0 ? url + HTTP : url;
        this.rows = rows;
        this.cycles = cycles;
        habit = Habit.values()[number % Habit.values().length];
        random = new Random(number);
        seen = new long[cycles.length];
    }

    public static void main(String[] arguments) throws Exception {
        long deadline = System.nanoTime() + (long) (Double.parseDouble(arguments[2]) * 1e9);
        int[] cycles = Arrays.stream(arguments).skip(4).mapToInt(Integer::parseInt).toArray();
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < Integer.parseInt(arguments[1]); number++) {
            Crowd client = new Crowd(number, arguments[0], Long.parseLong(arguments[3]), cycles);
            threads.add(new Thread(() -> client.workUntil(deadline)));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private void workUntil(long deadline) {
        do {
            try (Connection connection = DriverManager.getConnection(url, "bench", System.getenv("SKEP_SERVE_PASSWORD"))) {
                do {
                    long started = System.nanoTime();
                    String outcome = query(connection);
                    System.out.println(outcome + " " + (System.nanoTime() - started) / 1e9);
                } while (habit != Habit.RECONNECTS && System.nanoTime() < deadline);
            } catch (Exception error) {
                System.out.println("failed " + habit + ": " + error.toString().replace('\n', ' '));
            }
        } while (System.nanoTime() < deadline);
    }

    private String query(Connection connection) throws SQLException, InterruptedException {
        int table = random.nextInt(cycles.length);
        TreeMap<Long, long[]> loads = new TreeMap<>();
        try (Statement statement = connection.createStatement()) {
            ResultSet result = statement.executeQuery(sql(cycles[table]));
            while (result.next()) {
                if (habit == Habit.DAWDLES && loads.isEmpty()) {
                    Thread.sleep(PAUSE_MILLISECONDS);
                    if (random.nextBoolean()) {
                        return "left";
                    }
                }
                long[] sums = loads.computeIfAbsent(result.getLong(1), load -> new long[2]);
                sums[0] += result.getLong(2);
                sums[1] += result.getLong(3);
            }
        }
        checkWhole(table, loads);
        return "ok";
    }

    /** Its first columns are a load, a number of rows and the sum of their ids. */
    private String sql(int cycle) {
        String sums = "SELECT batch, count(*), sum(id) FROM every_" + cycle;
        int other = cycles[random.nextInt(cycles.length)];
        return switch (habit) {
            case SUMS, RECONNECTS -> sums + " GROUP BY batch";
            case JOINS -> sums + " WHERE id IN (SELECT id FROM every_" + other + ") GROUP BY batch";
            case READS -> "SELECT batch, 1, id, address FROM every_" + cycle;
            case DAWDLES -> "SELECT batch, 1, id, t.* FROM every_" + cycle + " t";
        };
    }

    private void checkWhole(int table, TreeMap<Long, long[]> loads) {
        long last = loads.isEmpty() ? -1 : loads.lastKey(), first = last - last % cycles[table];
        long[] whole = {rows, rows * (rows + 1) / 2};
        if (last < seen[table] || loads.firstKey() != first || loads.size() != last - first + 1
                || !loads.values().stream().allMatch(sums -> Arrays.equals(sums, whole))) {
            var found = loads.entrySet().stream().map(load -> load.getKey() + ": " + load.getValue()[0]).toList();
            throw new IllegalStateException(
                "after load " + seen[table] + ", every_" + cycles[table] + " gave these loads and rows: " + found);
        }
        seen[table] = last;
    }
}
