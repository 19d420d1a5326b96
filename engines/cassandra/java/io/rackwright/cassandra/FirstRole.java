package io.rackwright.cassandra;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Gives a new cluster the operator's role as its first. Cassandra makes its stock superuser, whose password everyone
 * knows, only if there is no role at all.
 */
public final class FirstRole {
    /** With the oldest timestamp, so that a repeat undoes no later change. */
    private static final String INSERT = "INSERT INTO system_auth.roles (role, is_superuser, can_login, salted_hash) "
        + "VALUES (?, true, true, ?) USING TIMESTAMP 0";
    private static final long POLL_MILLISECONDS = 200;

    private FirstRole() {
    }

    /** The file has three lines: the CQL port, the role's name and its password's hash. */
    public static void premain(String file) throws IOException {
        List<String> lines = Files.readAllLines(Path.of(file));
        Thread thread = new Thread(() -> insert(Integer.parseInt(lines.get(0)), lines.get(1), lines.get(2)), "first-role");
        thread.setDaemon(true);
        thread.start();
    }

    private static void insert(int port, String role, String hash) {
        try {
            // Touching the server's classes any earlier would initialize them out of order.
            while (!isListening(port)) {
                Thread.sleep(POLL_MILLISECONDS);
            }
            Class.forName("org.apache.cassandra.cql3.QueryProcessor")
                .getMethod("executeInternal", String.class, Object[].class)
                .invoke(null, INSERT, new Object[] {role, hash});
        } catch (ReflectiveOperationException | InterruptedException error) {
            // Nobody could ever log in. A crash shows in the cluster's status.
            error.printStackTrace();
            System.exit(1);
        }
    }

    private static boolean isListening(int port) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
        } catch (IOException refused) {
            return false;
        }
    }
}
