# The Java agents that the operator's image carries for database pods. All run on Java 11.
mkdir -p root/agents

# download COORDINATES FOLDER
download() {
  mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
    -Dartifact="$1" -DoutputDirectory="$PWD/$2"
}

# agent FILE COORDINATES SHA256
agent() {
  download "$2" "$1"
  mv "$1"/*.jar "root/agents/$1"
  sha256sum --check --quiet <<<"$3  root/agents/$1" >&2
}

# build FILE ENGINE MANIFEST-LINE: one of our own, from the sources that the recipe has written to that folder.
build() {
  javac --release 11 -Xlint:all,-classfile,-path -Werror -classpath 'provided/*' -d "$2/classes" "$2"/*.java
  jar --create --date=2000-01-01T00:00:00Z --file="root/agents/$1" --manifest=<(echo "$3") -C "$2/classes" .
}

# Jolokia 2.4.3 needs Java 17.
agent jolokia.jar org.jolokia:jolokia-agent-jvm:2.3.0:jar:javaagent \
  cc170ad79477514b33f788762d0b90ff91f06866e4abaf68d4cdbb0af73a4611
agent jmx-exporter.jar io.prometheus.jmx:jmx_prometheus_javaagent:1.0.1 \
  7d61f737fd661610ccc14aea79764faa1ea94a340cbc8f0029b3d2edea3d80c1

for library in org.apache.zookeeper:zookeeper{,-jute}:3.9.5 javax.servlet:javax.servlet-api:3.1.0; do
  download "$library" provided
done
build zookeeper-logins.jar zookeeper "Implementation-Title: Rackwright"
build first-role.jar cassandra "Premain-Class: io.rackwright.cassandra.FirstRole"
build importer.jar cassandra "Premain-Class: io.rackwright.cassandra.Importer"

# The layer is the same whoever builds it, and whenever.
TAR_OPTIONS='--owner=0 --group=0 --mtime=@0 --mode=u=rwX,go=rX' layer root
