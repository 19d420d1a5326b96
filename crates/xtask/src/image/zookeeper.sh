# ZooKeeper's released jars, laid out as in the official image.
home=/apache-zookeeper-$VERSION-bin

# The Prometheus provider is a plug-in whose interface is the same in 3.8 and 3.9. Not every mirror carries it for
# every release, so both images use this one.
metrics_provider=3.9.3
# Only the prompt of zkCli.sh uses it, and the releases' parents name it in different ways.
line_editor=3.25.1

# dependency GROUP ARTIFACT [VERSION]
dependency() {
  echo "<dependency><groupId>$1</groupId><artifactId>$2</artifactId>${3:+<version>$3</version>}</dependency>"
}

# The binary distribution also ships the server's provided and optional dependencies.
# Inheriting from the release's parent gives each the version it has there.
cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.apache.zookeeper</groupId><artifactId>parent</artifactId><version>$VERSION</version><relativePath/>
  </parent>
  <artifactId>lab-image</artifactId>
  <dependencies>
    $(dependency org.apache.zookeeper zookeeper "$VERSION")
    $(dependency org.apache.zookeeper zookeeper-prometheus-metrics $metrics_provider)
    $(dependency ch.qos.logback logback-classic)
    $(dependency com.fasterxml.jackson.core jackson-databind)
    $(dependency commons-cli commons-cli)
    $(dependency io.dropwizard.metrics metrics-core)
    $(dependency org.eclipse.jetty jetty-server)
    $(dependency org.eclipse.jetty jetty-servlet)
    $(dependency org.jline jline $line_editor)
    $(dependency org.xerial.snappy snappy-java)
  </dependencies>
</project>
END
mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory="$PWD/root$home/lib"

mkdir -p "root$home/bin" root/{etc,conf,data,datalog,logs}
cat >"root$home/bin/zkServer.sh" <<'END'
#!/bin/sh
[ "$1" = start-foreground ] || { echo "usage: zkServer.sh start-foreground [CONFIG]" >&2; exit 2; }
exec java "-Xmx${ZK_SERVER_HEAP:-1000}m" $SERVER_JVMFLAGS -cp "$(dirname "$0")/../lib/*:$ZOOCFGDIR" \
  org.apache.zookeeper.server.quorum.QuorumPeerMain "${2:-$ZOOCFGDIR/zoo.cfg}"
END
cat >"root$home/bin/zkCli.sh" <<'END'
#!/bin/sh
exec java -Xmx256m $CLIENT_JVMFLAGS -cp "$(dirname "$0")/../lib/*:$ZOOCFGDIR" org.apache.zookeeper.ZooKeeperMain "$@"
END
chmod +x "root$home"/bin/*

cat >root/conf/logback.xml <<'END'
<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %-5level [%thread] %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="console"/></root>
</configuration>
END
printf '%s\n' root:x:0:0::/root:/bin/bash zookeeper:x:1000:1000::/home/zookeeper:/bin/sh >root/etc/passwd
printf '%s\n' root:x:0: zookeeper:x:1000: >root/etc/group
chown -R 1000:1000 "root$home" root/{conf,data,datalog,logs}
layer root

# These options shorten a start on few cores. The second makes the serial collector the default, where
# -XX:+UseSerialGC would clash with a collector chosen in jvmOptions.
cat >"$OUT/config.json" <<END
{
  "Cmd": ["zkServer.sh", "start-foreground"],
  "WorkingDir": "$home",
  "Env": [
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$home/bin",
    "ZOOCFGDIR=/conf",
    "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+NeverActAsServerClassMachine"
  ]
}
END
