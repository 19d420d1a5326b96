package io.rackwright.zookeeper;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The logins and their access, from the file that the launcher keeps current under the running server. */
final class Logins {
    /** Each includes those before it. */
    enum Level { Read, Write, Admin }

    private static final Path FILE = Path.of(System.getProperty("rackwright.logins"));
    private static final long STALE_AFTER_NANOSECONDS = 500_000_000;
    private static volatile Logins latest = new Logins();

    private final long readAt = System.nanoTime();
    /** As ACLs spell them: a name, a colon and a hash. */
    private final Set<String> digests = new HashSet<>();
    private final Set<String> superDigests = new HashSet<>();
    private final Map<String, List<Map.Entry<String, Level>>> access = new HashMap<>();

    private Logins() {
        try {
            for (String line : Files.readAllLines(FILE)) {
                add(line.split("\t"));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void add(String[] fields) {
        if (fields[0].equals("access")) {
            access.computeIfAbsent(fields[1], user -> new ArrayList<>())
                .add(Map.entry(fields[3], Level.valueOf(fields[2])));
        } else {
            (fields[0].equals("super") ? superDigests : digests).add(fields[1]);
        }
    }

    /** A password may be used the moment that the launcher has written it. */
    static Logins now() {
        latest = new Logins();
        return latest;
    }

    /** For each request, which cannot afford to read a file. */
    static Logins recent() {
        Logins logins = latest;
        return System.nanoTime() - logins.readAt < STALE_AFTER_NANOSECONDS ? logins : now();
    }

    static String nameIn(String digest) {
        return digest.split(":", 2)[0];
    }

    boolean isSuper(String digest) {
        return superDigests.contains(digest);
    }

    boolean isValid(String digest) {
        return isSuper(digest) || digests.contains(digest);
    }

    boolean knows(String name) {
        return hasUser(name) || superDigests.stream().anyMatch(digest -> nameIn(digest).equals(name));
    }

    boolean hasUser(String name) {
        return digests.stream().anyMatch(digest -> nameIn(digest).equals(name));
    }

    boolean allows(String user, Level level, String path) {
        return access.getOrDefault(user, List.of()).stream()
            .anyMatch(grant -> grant.getValue().compareTo(level) >= 0 && isWithin(path, grant.getKey()));
    }

    /** Clients ask whether each znode on the way to their own exists. */
    boolean leadsToAccess(String user, String path) {
        return access.getOrDefault(user, List.of()).stream().anyMatch(grant -> isWithin(grant.getKey(), path));
    }

    static boolean isWithin(String path, String root) {
        return root.equals("/") || path.equals(root) || path.startsWith(root + "/");
    }
}
