# Debian's Prometheus, without the service that installing it would start.
debian packages --variant=extract --include=prometheus
install -t "$OUT" packages/usr/bin/{prometheus,promtool}
chmod a+rx "$OUT"
