import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.IDriver;
import org.apache.hadoop.hive.ql.processors.CommandProcessor;
import org.apache.hadoop.hive.ql.processors.CommandProcessorFactory;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.session.SessionState;

/**
 * A whole Hive in one process, which keeps its warehouse in the working folder unless hive-site.xml names a metastore.
 * Each line of stdin is a statement, and is answered by a line on stdout: "ok" and the rows, or "error" and the
 * message. The texts are in Base64. An empty line starts a new session.
 */
public class Statements {
    public static void main(String[] arguments) throws Exception {
        PrintStream answers = System.out;
        System.setOut(System.err);
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        HiveConf settings = startSession();
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            if (line.isEmpty()) {
                SessionState.get().close();
                settings = startSession();
                continue;
            }
            try {
                String statement = new String(Base64.getDecoder().decode(line), StandardCharsets.UTF_8);
                answers.println("ok " + encode(run(statement.trim(), settings)));
            } catch (Exception | AssertionError | LinkageError | VirtualMachineError failure) {
                answers.println("error " + encode(failure.toString()));
            }
            answers.flush();
        }
        System.exit(0);
    }

    private static HiveConf startSession() {
        String here = System.getProperty("user.dir");
        HiveConf settings = new HiveConf();
        if (settings.get("hive.metastore.uris", "").isEmpty()) {
            standAlone(settings, here);
        }
        settings.set("hive.exec.scratchdir", here + "/scratch");
        settings.set("hadoop.tmp.dir", here + "/hadoop");
        settings.set("mapreduce.jobtracker.staging.root.dir", here + "/staging");
        // Jobs run in this process, since there is no `hadoop` program to start.
        settings.set("hive.exec.submit.local.task.via.child", "false");
        settings.set("hive.auto.convert.join", "false");
        settings.set("hive.exec.counters.pull.interval", "20");
        settings.set("mapreduce.task.io.sort.mb", "8");
        settings.set("hive.exec.dynamic.partition.mode", "nonstrict");
        settings.set("hive.mapred.mode", "nonstrict");
        SessionState session = SessionState.start(settings);
        session.out = session.err = System.err;
        return settings;
    }

    private static void standAlone(HiveConf settings, String here) {
        settings.set("hive.metastore.warehouse.dir", here + "/warehouse");
        settings.set("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true");
        settings.set("datanucleus.schema.autoCreateAll", "true");
        settings.set("hive.metastore.schema.verification", "false");
        settings.set("hive.stats.autogather", "false");
        settings.set("hive.stats.column.autogather", "false");
        // Vectorized operators sometimes disagree with the documented, row by row ones.
        settings.set("hive.vectorized.execution.enabled", "false");
    }

    private static String run(String statement, HiveConf settings) throws Exception {
        String[] words = statement.split("\\s+");
        try (CommandProcessor processor = CommandProcessorFactory.get(words, settings)) {
            boolean isSql = processor instanceof IDriver;
            CommandProcessorResponse response = processor.run(isSql ? statement : statement.substring(words[0].length()).trim());
            if (response.getResponseCode() != 0) {
                throw new IllegalStateException(response.getErrorMessage());
            }
            StringBuilder text = new StringBuilder();
            List<String> rows = new ArrayList<>();
            while (isSql && ((IDriver) processor).getResults(rows)) {
                rows.forEach(row -> text.append(row).append('\n'));
                rows.clear();
            }
            return text.toString();
        }
    }

    private static String encode(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_8));
    }
}
