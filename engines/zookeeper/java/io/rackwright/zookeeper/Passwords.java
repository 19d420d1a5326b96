package io.rackwright.zookeeper;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;
import javax.servlet.http.HttpServletRequest;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.auth.DigestAuthenticationProvider;
import org.apache.zookeeper.server.auth.ServerAuthenticationProvider;

/** Takes the place of the stock {@code digest} scheme, which calls any password a success. */
public final class Passwords extends ServerAuthenticationProvider {
    static final Id SUPER = new Id("super", "");
    private static final boolean REQUIRES_LOGIN = Boolean.getBoolean("rackwright.requiresLogin");

    /** The server does not start if the logins cannot be read. */
    public Passwords() {
        Logins.now();
    }

    @Override
    public String getScheme() {
        return "digest";
    }

    @Override
    public Code handleAuthentication(ServerObjs server, byte[] token) {
        String digest = digest(token);
        Logins logins = Logins.now();
        boolean isLoggedIn = server.getCnxn().getAuthInfo().stream().anyMatch(Checked::isProof);
        // Any other name may be a client's own, for its ACLs. That alone does not count as a login.
        if (REQUIRES_LOGIN && !isLoggedIn && !logins.isValid(digest) && logins.knows(Logins.nameIn(digest))) {
            return Code.AUTHFAILED;
        }
        if (logins.isValid(digest) && !logins.isSuper(digest)) {
            Gate.installIn(server.getZks());
        }
        identities(logins, digest).forEach(server.getCnxn()::addAuthInfo);
        return Code.OK;
    }

    /** For the AdminServer of 3.9, whose commands bypass the gate. */
    @Override
    public List<Id> handleAuthentication(HttpServletRequest request, byte[] token) {
        String digest = digest(token);
        Logins logins = Logins.now();
        return REQUIRES_LOGIN && !logins.isSuper(digest) ? List.of() : identities(logins, digest);
    }

    private List<Id> identities(Logins logins, String digest) {
        List<Id> identities = new ArrayList<>(List.of(new Id(getScheme(), digest)));
        if (logins.isSuper(digest)) {
            identities.add(SUPER);
        }
        if (logins.isValid(digest)) {
            identities.add(new Id(Checked.SCHEME, Logins.nameIn(digest)));
        }
        return identities;
    }

    /** An ACL holds the hash of the password that its creator had, and must outlast that password. */
    @Override
    public boolean matches(ServerObjs server, MatchValues values) {
        String digest = values.getId();
        return digest.equals(values.getAclExpr())
            || (Logins.nameIn(digest).equals(Logins.nameIn(values.getAclExpr())) && Logins.recent().isValid(digest));
    }

    @Override
    public boolean isAuthenticated() {
        return true;
    }

    @Override
    public boolean isValid(String id) {
        return id.split(":").length == 2;
    }

    @Override
    public String getUserName(String id) {
        return Logins.nameIn(id);
    }

    private static String digest(byte[] token) {
        try {
            return DigestAuthenticationProvider.generateDigest(new String(token, UTF_8));
        } catch (NoSuchAlgorithmException error) {
            throw new IllegalStateException(error);
        }
    }
}
