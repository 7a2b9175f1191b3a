import java.net.LoopbackSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;

/**
 * Hive's own metastore server, of any version, with its Derby database in the working folder. The arguments are the
 * port and the scripts that make the schema. Before version 4 the server has no setting for its address.
 */
public class Metastore {
    public static void main(String[] arguments) throws Exception {
        if (!Files.exists(Paths.get("metastore_db"))) {
            try (Connection database = DriverManager.getConnection("jdbc:derby:metastore_db;create=true")) {
                for (int script = 1; script < arguments.length; script++) {
                    run(database, new String(Files.readAllBytes(Paths.get(arguments[script])), StandardCharsets.UTF_8));
                }
            }
        }
        LoopbackSocket.useForAllServers();
        Class.forName("org.apache.hadoop.hive.metastore.HiveMetaStore")
            .getMethod("main", String[].class)
            .invoke(null, (Object) new String[] {"-p", arguments[0]});
    }

    private static void run(Connection database, String script) throws Exception {
        for (String sql : script.replaceAll("--.*", "").split(";")) {
            if (!sql.trim().isEmpty()) {
                try (Statement statement = database.createStatement()) {
                    statement.execute(sql);
                }
            }
        }
    }
}
