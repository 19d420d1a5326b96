# OpenSearch and its security plugin, laid out as in the official image.
home=/usr/share/opensearch
mkdir -p root/usr/share root/etc

# download COORDINATES FOLDER
download() {
  mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
    -Dartifact="$1" -DoutputDirectory="$PWD/$2"
}

# unpack COORDINATES FOLDER
unpack() {
  download "$1:zip" zip
  unzip -q zip/*.zip -d "$2"
  rm -r zip
}

# The plugin must match the server exactly, and not every mirror has it for conda-forge's 3.x.
if [[ $VERSION == 2.* ]]; then
  micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
    --override-channels --channel conda-forge --no-deps "opensearch=$VERSION"
  cp -r conda/libexec/opensearch "root$home"
else
  unpack "org.opensearch.distribution.integ-test-zip:opensearch:$VERSION" server
  mv server/* "root$home"
  sed -i 's/^OPENSEARCH_BUNDLED_JDK=false/OPENSEARCH_BUNDLED_JDK=true/' "root$home/bin/opensearch-env"
fi
mkdir -p "root$home"/{config/jvm.options.d,data,logs,plugins}
ln -s /opt/java/openjdk "root$home/jdk"

security=root$home/plugins/opensearch-security
unpack "org.opensearch.plugin:opensearch-security:$VERSION.0" "$security"
mv "$security/config" "root$home/config/opensearch-security"
if [[ $VERSION == 3.* ]]; then
  # The plugin extends a module that this archive lacks, and borrows one library from it.
  sed -i '/^extended.plugins=/s/rule-framework$/&;optional=true/' "$security/plugin-descriptor.properties"
  download org.apache.commons:commons-collections4:4.4 "$security"
fi

# Every node unpacks its own copy, so these are left out: GeoIP databases, gRPC, the audit log's Kafka sink, tools
# that nothing runs, and code for other systems.
rm -rf "root$home"/modules/{ingest-geoip,opensearch-dashboards,systemd,test-*,transport-grpc} \
  "root$home"/lib/tools/{fips-demo-installer,upgrade}-cli "root$home"/bin/*{.bat,.exe,-installer,-upgrade} \
  "$security"/{kafka-clients,snappy-java}-*.jar
zip --quiet --delete "root$home"/lib/zstd-jni-*.jar 'aix/*' 'darwin/*' 'freebsd/*' 'win/*' \
  linux/{arm,i386,loongarch64,mips64,ppc64,ppc64le,riscv64,s390x}/'*'

# This shortens a start on few cores.
printf '%s\n' -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \
  >"root$home/config/jvm.options.d/lab.options"

printf '%s\n' root:x:0:0::/root:/bin/bash "opensearch:x:1000:1000::$home:/bin/bash" >root/etc/passwd
printf '%s\n' root:x:0: opensearch:x:1000: >root/etc/group
chmod -R u=rwX,go=rX "root$home"
chown -hR 1000:1000 "root$home"
# The official image has it as its user's home.
chmod 700 "root$home"
# The tools and the plugin repeat some large jars.
hardlink --quiet --ignore-time "root$home"
layer root

cat >"$OUT/config.json" <<END
{
  "Cmd": ["opensearch"],
  "User": "1000",
  "WorkingDir": "$home",
  "Env": [
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$home/jdk/bin:$home/bin",
    "JAVA_HOME=$home/jdk",
    "LD_PRELOAD=/usr/local/lib/report-nofile.so"
  ]
}
END
