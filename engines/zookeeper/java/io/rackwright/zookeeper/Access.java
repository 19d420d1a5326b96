package io.rackwright.zookeeper;

import io.rackwright.zookeeper.Logins.Level;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.apache.jute.BinaryInputArchive;
import org.apache.jute.Record;
import org.apache.zookeeper.MultiOperationRecord;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooDefs.OpCode;
import org.apache.zookeeper.proto.CreateRequest;
import org.apache.zookeeper.proto.CreateTTLRequest;
import org.apache.zookeeper.proto.SetWatches;
import org.apache.zookeeper.proto.SetWatches2;
import org.apache.zookeeper.server.ByteBufferInputStream;

/** Which requests one user's access covers. */
final class Access {
    /** The server's own znodes and the operator's, which even a user with all of {@code /} only reads. */
    private static final List<String> RESERVED = List.of("/zookeeper", "/rackwright");
    /** The flags of the three sequential kinds of znode. */
    private static final List<Integer> SEQUENTIAL = List.of(2, 3, 5);

    private final Logins logins = Logins.recent();
    private final String user;

    Access(String user) {
        this.user = user;
    }

    boolean covers(int type, ByteBuffer body) throws IOException {
        switch (type) {
            case OpCode.closeSession:
                return true;
            // These show a session only what is its own.
            case OpCode.ping:
            case OpCode.sync:
            case OpCode.whoAmI:
            case OpCode.getEphemerals:
            case OpCode.checkWatches:
            case OpCode.removeWatches:
                return logins.hasUser(user);
            case OpCode.create:
            case OpCode.create2:
            case OpCode.createContainer:
            case OpCode.createTTL:
                CreateRequest create = read(body, new CreateRequest());
                return mayCreate(create.getPath(), create.getFlags());
            case OpCode.multi:
            case OpCode.multiRead:
                return coversEach(read(body, new MultiOperationRecord()));
            case OpCode.setWatches:
                SetWatches few = read(body, new SetWatches());
                return mayWatch(few.getExistWatches(), few.getDataWatches(), Stream.of(few.getChildWatches()));
            case OpCode.setWatches2:
                SetWatches2 all = read(body, new SetWatches2());
                return mayWatch(all.getExistWatches(), all.getDataWatches(),
                    Stream.of(all.getChildWatches(), all.getPersistentWatches(), all.getPersistentRecursiveWatches()));
            default:
                // Each of the others begins with its path.
                return covers(type, BinaryInputArchive.getArchive(new ByteBufferInputStream(body)).readString("path"));
        }
    }

    private boolean covers(int type, String path) {
        if (path == null) {
            return false;
        }
        switch (type) {
            case OpCode.exists:
                return maySee(path);
            case OpCode.getData:
            case OpCode.getChildren:
            case OpCode.getChildren2:
            case OpCode.getAllChildrenNumber:
            case OpCode.getACL:
            case OpCode.addWatch:
            case OpCode.check:
                return mayRead(path);
            case OpCode.setData:
            case OpCode.delete:
                return mayChange(Level.Write, path);
            case OpCode.setACL:
                return mayChange(Level.Admin, path);
            default:
                return false;
        }
    }

    private boolean coversEach(MultiOperationRecord operations) {
        for (Op operation : operations) {
            Record request = operation.toRequestRecord();
            boolean isCovered;
            if (request instanceof CreateRequest) {
                isCovered = mayCreate(operation.getPath(), ((CreateRequest) request).getFlags());
            } else if (request instanceof CreateTTLRequest) {
                isCovered = mayCreate(operation.getPath(), ((CreateTTLRequest) request).getFlags());
            } else {
                isCovered = covers(operation.getType(), operation.getPath());
            }
            if (!isCovered) {
                return false;
            }
        }
        return true;
    }

    /** A sequential znode's name is longer than its path, so it may lie beside the user's own. */
    private boolean mayCreate(String path, int flags) {
        return path != null && mayChange(Level.Write, SEQUENTIAL.contains(flags) ? path + "0" : path);
    }

    /** A watch from {@code exists} on a znode that is there comes back as one on its data. */
    private boolean mayWatch(List<String> absent, List<String> present, Stream<List<String>> others) {
        return paths(Stream.of(absent, present)).allMatch(this::maySee) && paths(others).allMatch(this::mayRead);
    }

    private boolean maySee(String path) {
        return mayRead(path) || logins.leadsToAccess(user, path);
    }

    /** Clients follow the ensemble's members. */
    private boolean mayRead(String path) {
        return logins.allows(user, Level.Read, path) || (path.equals(ZooDefs.CONFIG_NODE) && logins.hasUser(user));
    }

    private boolean mayChange(Level level, String path) {
        return logins.allows(user, level, path) && RESERVED.stream().noneMatch(root -> Logins.isWithin(path, root));
    }

    private static Stream<String> paths(Stream<List<String>> lists) {
        return lists.flatMap(list -> list == null ? Stream.empty() : list.stream());
    }

    private static <T extends Record> T read(ByteBuffer body, T record) throws IOException {
        ByteBufferInputStream.byteBuffer2Record(body, record);
        return record;
    }
}
