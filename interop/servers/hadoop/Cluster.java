import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/** Runs the HDFS that the files on the class path describe, and obeys one command for each line of its input. */
public class Cluster {
    private final MiniDFSCluster cluster;
    private final List<MiniDFSCluster.DataNodeProperties> stopped = new ArrayList<>();

    public static void main(String[] arguments) {
        int status = 0;
        try {
            Cluster cluster = new Cluster(new File(arguments[0]), Integer.parseInt(arguments[1]));
            System.out.println("finished command 0.");
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
            int count = 0;
            for (String line; (line = input.readLine()) != null; ) {
                String[] words = line.split(" ");
                cluster.obey(words[0], Integer.parseInt(words[1]));
                System.out.println("finished command " + ++count + ".");
            }
        } catch (Throwable error) {
            error.printStackTrace();
            status = 1;
        }
        Runtime.getRuntime().halt(status);
    }

    Cluster(File data, int dataNodes) throws Exception {
        Configuration settings = new HdfsConfiguration();
        settings.addResource("servers-site.xml");
        UserGroupInformation.setConfiguration(settings);
        String name = settings.get("dfs.nameservices");
        MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf(name);
        for (String node : settings.getStrings("dfs.ha.namenodes." + name)) {
            int port = port(settings.get("dfs.namenode.rpc-address." + name + "." + node));
            service.addNN(new MiniDFSNNTopology.NNConf(node).setIpcPort(port));
        }
        cluster = new MiniDFSCluster.Builder(settings, data)
                .nnTopology(new MiniDFSNNTopology().addNameservice(service))
                .numDataNodes(dataNodes)
                .storagesPerDatanode(1)
                .build();
        cluster.transitionToActive(0);
        FileSystem files = cluster.getFileSystem(0);
        for (String open : new String[] {"/tmp", "/user/hive/warehouse"}) {
            files.mkdirs(new Path(open));
            files.setPermission(new Path(open), new FsPermission((short) 01777));
        }
    }

    private static int port(String address) {
        return Integer.parseInt(address.substring(address.indexOf(':') + 1));
    }

    void obey(String command, int node) throws Exception {
        switch (command) {
            case "activate" -> cluster.transitionToActive(node);
            case "stand-by" -> cluster.transitionToStandby(node);
            case "stop-namenode" -> cluster.shutdownNameNode(node);
            case "start-namenode" -> {
                cluster.restartNameNode(node, false);
                while (cluster.getNameNode(node).isInSafeMode()) {
                    Thread.sleep(100);
                }
            }
            case "stop-datanode" -> stopped.add(cluster.stopDataNode(node));
            case "start-datanode" -> {
                cluster.restartDataNode(stopped.remove(node), true);
                cluster.waitDatanodeFullyStarted(cluster.getDataNodes().get(cluster.getDataNodes().size() - 1), 120_000);
            }
            default -> throw new IllegalArgumentException("there is no command named " + command);
        }
    }
}
