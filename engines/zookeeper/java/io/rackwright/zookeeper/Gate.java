package io.rackwright.zookeeper;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.zookeeper.KeeperException.NoAuthException;
import org.apache.zookeeper.ZooDefs.OpCode;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.Request;
import org.apache.zookeeper.server.RequestThrottler;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.ZooKeeperServer;

/**
 * Holds each user to its access. ACLs cannot: they are not inherited, and most clients open their znodes to all.
 *
 * <p>The server has no hook for this, so the gate stands in for the queue that every client's request enters.
 */
final class Gate extends RequestThrottler {
    /** 3.8 has the body in a field, and 3.9 behind this. */
    private static final Method READ_BODY = Arrays.stream(Request.class.getMethods())
        .filter(method -> method.getName().equals("readRequestBytes")).findAny().orElse(null);
    private static final Constructor<?> CLIENT_REQUEST = Arrays.stream(Request.class.getConstructors())
        .filter(constructor -> constructor.getParameterTypes()[0] == ServerCnxn.class).findAny().orElseThrow();

    private final RequestThrottler queue;

    private Gate(ZooKeeperServer server, RequestThrottler queue) {
        super(server);
        this.queue = queue;
    }

    /** Each election makes a new server, to which clients log in again. A failure here fails the login. */
    static synchronized void installIn(ZooKeeperServer server) {
        try {
            Field field = ZooKeeperServer.class.getDeclaredField("requestThrottler");
            field.setAccessible(true);
            RequestThrottler queue = (RequestThrottler) field.get(server);
            if (queue == null) {
                throw new IllegalStateException("the server does not take requests yet");
            } else if (!(queue instanceof Gate)) {
                field.set(server, new Gate(server, queue));
            }
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    @Override
    public void submitRequest(Request request) {
        try {
            queue.submitRequest(isAllowed(request) ? request : refusalOf(request));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    private static boolean isAllowed(Request request) throws ReflectiveOperationException {
        List<Id> identities = request.authInfo == null ? List.of() : request.authInfo;
        if (identities.contains(Passwords.SUPER) || identities.stream().noneMatch(Checked::isProof)) {
            return true;
        }
        for (Id identity : identities) {
            try {
                if (Checked.isProof(identity) && new Access(identity.getId()).covers(request.type, body(request))) {
                    return true;
                }
            } catch (IOException | IllegalArgumentException unreadable) {
                return false;
            }
        }
        return false;
    }

    private static ByteBuffer body(Request request) throws ReflectiveOperationException {
        Object body = READ_BODY == null ? Request.class.getField("request").get(request) : READ_BODY.invoke(request);
        if (body instanceof ByteBuffer) {
            return ((ByteBuffer) body).duplicate().rewind();
        }
        return ByteBuffer.wrap(body == null ? new byte[0] : (byte[]) body);
    }

    /** Replies must keep their order. So it goes through the server as a read that has failed already. */
    private static Request refusalOf(Request request) throws ReflectiveOperationException {
        Request refusal = (Request) CLIENT_REQUEST.newInstance(
            request.cnxn, request.sessionId, request.cxid, OpCode.exists, null, request.authInfo);
        refusal.setOwner(request.getOwner());
        refusal.setLargeRequestSize(request.getLargeRequestSize());
        refusal.setException(new NoAuthException());
        return refusal;
    }

    @Override
    public void throttleWake() {
        queue.throttleWake();
    }

    @Override
    public int getInflight() {
        return queue.getInflight();
    }

    @Override
    public void shutdown() {
        queue.shutdown();
    }
}
