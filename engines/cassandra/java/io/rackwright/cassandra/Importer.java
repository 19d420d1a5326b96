package io.rackwright.cassandra;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/** Imports SSTables for a restore. Cassandra's own operation takes a set, which Jolokia cannot pass. */
public final class Importer {
    /** What the launcher calls. */
    public interface Bean {
        /** Gives the folder back if that has failed. */
        Object load(String keyspace, String table, String folder) throws JMException;
    }

    private Importer() {
    }

    public static void premain(String options) throws JMException {
        StandardMBean bean = new StandardMBean((Bean) Importer::load, Bean.class);
        ManagementFactory.getPlatformMBeanServer().registerMBean(bean, new ObjectName("io.rackwright:type=Importer"));
    }

    private static Object load(String keyspace, String table, String folder) throws JMException {
        boolean resetLevel = true;
        boolean clearRepaired = true;
        // The launcher has checked every byte, and a member may well have had rows that are no longer its own.
        boolean verifySSTables = false;
        boolean verifyTokens = false;
        boolean invalidateCaches = true;
        boolean extendedVerify = false;
        // By hard links, so that an import that is cut off can be repeated.
        boolean copyData = true;
        Object[] arguments = {
            Set.of(folder), resetLevel, clearRepaired, verifySSTables, verifyTokens, invalidateCaches, extendedVerify,
            copyData,
        };
        List<String> signature = new ArrayList<>(List.of(Set.class.getName()));
        signature.addAll(Collections.nCopies(arguments.length - 1, "boolean"));
        ObjectName name = new ObjectName("org.apache.cassandra.db:type=Tables,keyspace=" + keyspace + ",table=" + table);
        return ManagementFactory.getPlatformMBeanServer()
                .invoke(name, "importNewSSTables", arguments, signature.toArray(String[]::new));
    }
}
