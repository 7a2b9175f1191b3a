import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.util.Properties;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.HiveOutputFormat;
import org.apache.hadoop.hive.ql.io.StorageFormatDescriptor;
import org.apache.hadoop.hive.ql.io.StorageFormatFactory;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Copies a file from one format to another with Hive's own classes, for each line of its input. A line has, between
 * tabs: column names, their types, and the format and path of the source and of the target.
 */
public class Convert {
    private final JobConf job = new JobConf();
    private final Properties table = new Properties();

    Convert(String names, String types) {
        table.setProperty("name", "t");
        table.setProperty("columns", names);
        table.setProperty("columns.types", types);
        table.setProperty("escape.delim", "\\");
        table.setProperty("serialization.escape.crlf", "true");
        table.forEach((key, value) -> job.set((String) key, (String) value));
    }

    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] part = line.split("\t");
            try {
                new Convert(part[0], part[1]).copy(part[2], new File(part[3]), part[4], new File(part[5]));
                System.out.println("done");
            } catch (Exception error) {
                error.printStackTrace();
                System.out.println("failed");
            }
        }
    }

    void copy(String sourceFormat, File source, String targetFormat, File target) throws Exception {
        var formats = new StorageFormatFactory();
        StorageFormatDescriptor from = formats.get(sourceFormat), to = formats.get(targetFormat);
        AbstractSerDe decoder = serde(from), encoder = serde(to);
        var rowType = TypeInfoUtils.getTypeInfoFromObjectInspector(decoder.getObjectInspector());
        var standard = TypeInfoUtils.getStandardWritableObjectInspectorFromTypeInfo(rowType);
        var converter = ObjectInspectorConverters.getConverter(decoder.getObjectInspector(), standard);

        InputFormat<Writable, Writable> input = create(from.getInputFormat());
        var split = new FileSplit(new Path(source.toURI()), 0, source.length(), new String[0]);
        var reader = input.getRecordReader(split, job, Reporter.NULL);
        HiveOutputFormat<?, ?> output = create(to.getOutputFormat().replace("io.IgnoreKey", "io.HiveIgnoreKey"));
        var path = new Path(target.toURI());
        var writer = output.getHiveRecordWriter(job, path, encoder.getSerializedClass(), false, table, Reporter.NULL);

        Writable key = reader.createKey(), value = reader.createValue();
        while (reader.next(key, value)) {
            writer.write(encoder.serialize(converter.convert(decoder.deserialize(value)), standard));
        }
        writer.close(false);
        reader.close();
    }

    private AbstractSerDe serde(StorageFormatDescriptor format) throws Exception {
        AbstractSerDe serde = format.getSerde() == null ? new LazySimpleSerDe() : create(format.getSerde());
        serde.initialize(job, table);
        return serde;
    }

    @SuppressWarnings("unchecked")
    private <T> T create(String className) throws Exception {
        return (T) ReflectionUtils.newInstance(Class.forName(className), job);
    }
}
