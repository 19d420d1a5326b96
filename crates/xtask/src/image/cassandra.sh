# Cassandra's released jars, laid out as in the official image.
home=/opt/cassandra
java_home=/opt/java/openjdk
path=$home/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

driver=
if [[ $VERSION == 4.* ]]; then
  # The binary distribution ships this optional dependency, which nodetool and user-defined functions use.
  driver='<dependency>
    <groupId>com.datastax.cassandra</groupId><artifactId>cassandra-driver-core</artifactId>
    <version>3.11.0</version><classifier>shaded</classifier>
    <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
  </dependency>'

  # 4.1 does not run on the base layer's Java 17, and Debian 12 has no other. The package's dependencies are for
  # graphics and sound, apart from two libraries that the base layer has.
  micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
    --override-channels --channel conda-forge --no-deps openjdk=11
  modules=(java.se jdk.{attach,crypto.ec,httpserver,management,management.agent,naming.rmi,net,security.auth,unsupported})
  conda/lib/jvm/bin/jlink --add-modules "$(IFS=,; echo "${modules[*]}")" \
    --strip-debug --no-header-files --no-man-pages --output "root$java_home"
  path=$java_home/bin:$path
fi

cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId><artifactId>lab-image</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId><version>$VERSION</version>
    </dependency>
    $driver
  </dependencies>
</project>
END
mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory="$PWD/root$home/lib"
# Every node unpacks its own copy, so native code for other systems is left out.
rm -f "root$home"/lib/*-{osx,windows}-*.jar

# The official image has jemalloc, for its start script to preload.
debian packages --variant=extract --include=libjemalloc2
install -D -m 644 packages/usr/lib/*/libjemalloc.so.2 root/usr/local/lib/libjemalloc.so

mkdir -p "root$home/bin" root/etc/cassandra root/var/{lib,log}/cassandra
cat >"root$home/bin/nodetool" <<'END'
#!/bin/sh
exec java -Xmx128m -Dlogback.configurationFile="$CASSANDRA_CONF/logback-tools.xml" \
  --add-opens=java.base/java.io=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED \
  --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED \
  --add-opens=java.base/jdk.internal.ref=ALL-UNNAMED \
  -cp "$CASSANDRA_HOME/lib/*" org.apache.cassandra.tools.NodeTool --port 7199 "$@"
END
chmod +x "root$home/bin/nodetool"
echo '<configuration><root level="OFF"/></configuration>' >root/etc/cassandra/logback-tools.xml

printf '%s\n' root:x:0:0::/root:/bin/bash cassandra:x:999:999::/home/cassandra:/bin/sh >root/etc/passwd
printf '%s\n' root:x:0: cassandra:x:999: >root/etc/group
chown -R 999:999 root/{etc,var/lib,var/log}/cassandra
chmod 1777 root/var/{lib,log}/cassandra
layer root

# The option shortens a start on few cores.
cat >"$OUT/config.json" <<END
{
  "Env": [
    "PATH=$path",
    "CASSANDRA_HOME=$home",
    "CASSANDRA_CONF=/etc/cassandra",
    "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1"
  ]
}
END
