import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32;

/**
 * Times statements, from their start until they are closed, with one connection for each server. It takes lines of a
 * URL, a fetch size (0 for the driver's own) and a statement, and answers each with the seconds and a checksum.
 */
public class Timer {
    private static final Map<String, Connection> CONNECTIONS = new HashMap<>();
    private static final CRC32 CRC = new CRC32();

    public static void main(String[] arguments) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] fields = line.split("\t");
            try {
                System.out.println(time(connection(fields[0]), Integer.parseInt(fields[1]), fields[2]));
            } catch (SQLException error) {
                System.out.println("failed " + error.toString().replace('\n', ' '));
            }
        }
    }

    private static Connection connection(String url) throws SQLException {
        if (!CONNECTIONS.containsKey(url)) {
            CONNECTIONS.put(url, DriverManager.getConnection(url, "bench", System.getenv("SKEP_SERVE_PASSWORD")));
        }
        return CONNECTIONS.get(url);
    }

    private static String time(Connection connection, int fetchSize, String sql) throws SQLException {
        long started = System.nanoTime(), checksum;
        try (Statement statement = connection.createStatement()) {
            if (fetchSize > 0) {
                statement.setFetchSize(fetchSize);
            }
            checksum = statement.execute(sql) ? checksum(statement.getResultSet()) : 0;
        }
        return (System.nanoTime() - started) / 1e9 + " " + Long.toUnsignedString(checksum);
    }

    /** As `checksum_query` in harness/jdbc.py has it. The first column weighs its row, so values cannot change rows. */
    private static long checksum(ResultSet rows) throws SQLException {
        int columns = rows.getMetaData().getColumnCount();
        long total = 0;
        while (rows.next()) {
            long row = 0;
            for (int column = 1; column <= columns; column++) {
                row += digest(rows.getObject(column));
            }
            total += row * (rows.getLong(1) % 100 + 1);
        }
        return total;
    }

    private static long digest(Object value) {
        if (value instanceof Number number) {
            return Math.round(number.doubleValue() * 1000);
        } else if (value instanceof Timestamp time) {
            return time.getTime() / 1000;
        } else if (value instanceof String text) {
            CRC.reset();
            CRC.update(text.getBytes(StandardCharsets.UTF_8));
            return CRC.getValue();
        }
        return value == null ? 0 : -1;
    }
}
