package io.rackwright.zookeeper;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.ZKDatabase;
import org.apache.zookeeper.server.persistence.FileSnap;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.server.persistence.Util;

/**
 * Turns a backup into the first snapshot of a new ensemble. It has no sessions, so no client goes on with locks that it
 * held in data that has been wound back.
 */
public final class Restore {
    private Restore() {
    }

    /** Takes zoo.cfg, the backup's folder, its last zxid, the new epoch, and a file to make once all is on disk. */
    public static void main(String[] arguments) {
        try {
            Path data = Files.createDirectories(configure(Path.of(arguments[0])).resolve("version-2"));
            save(load(arguments[1], Long.parseLong(arguments[2])), Long.parseLong(arguments[3]), data);
            sync(Files.write(Path.of(arguments[4]), new byte[0]).getParent());
        } catch (IOException | RuntimeException error) {
            error.printStackTrace();
            System.exit(1);
        }
        // An agent among the user's options may have threads that never end.
        System.exit(0);
    }

    /** Some settings decide a snapshot's format. Gives the data directory. */
    private static Path configure(Path file) throws IOException {
        Properties settings = new Properties();
        try (InputStream text = Files.newInputStream(file)) {
            settings.load(text);
        }
        settings.stringPropertyNames().forEach(key -> System.setProperty("zookeeper." + key, settings.getProperty(key)));
        return Path.of(settings.getProperty("dataDir"));
    }

    private static DataTree load(String backup, long zxid) throws IOException {
        ZKDatabase database = new ZKDatabase(new FileTxnSnapLog(new File(backup, "log"), new File(backup, "data")));
        long loaded = database.loadDataBase();
        if (loaded != zxid) {
            throw new IOException(String.format("the backup ends at zxid 0x%x, and should at 0x%x", loaded, zxid));
        }
        List.copyOf(database.getSessions()).forEach(session -> database.killSession(session, zxid));
        return database.getDataTree();
    }

    private static void save(DataTree tree, long epoch, Path data) throws IOException {
        tree.lastProcessedZxid = epoch << 32;
        File snapshot = data.resolve(Util.makeSnapshotName(tree.lastProcessedZxid)).toFile();
        new FileSnap(data.toFile()).serialize(tree, Map.of(), snapshot, true);
        for (String name : List.of("acceptedEpoch", "currentEpoch")) {
            sync(Files.writeString(data.resolve(name), Long.toString(epoch)));
        }
        sync(data);
    }

    private static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
