package io.rackwright.zookeeper;

import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.auth.AuthenticationProvider;

/** The scheme that the server enforces. Only {@link Passwords} gives it, for a password that it has checked. */
public final class Checked implements AuthenticationProvider {
    static final String SCHEME = "rackwright";

    static boolean isProof(Id id) {
        return id.getScheme().equals(SCHEME);
    }

    @Override
    public String getScheme() {
        return SCHEME;
    }

    @Override
    public Code handleAuthentication(ServerCnxn connection, byte[] token) {
        return Code.AUTHFAILED;
    }

    @Override
    public boolean matches(String id, String acl) {
        return false;
    }

    /** So it never goes into an ACL, and the data opens on a stock server too. */
    @Override
    public boolean isAuthenticated() {
        return false;
    }

    @Override
    public boolean isValid(String id) {
        return false;
    }
}
