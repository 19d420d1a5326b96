# conda-forge's Prometheus, since Debian's cannot discover pods, and Debian's newer promtool.
micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
  --override-channels --channel conda-forge prometheus=2.34
debian packages --variant=extract --include=prometheus
install -t "$OUT" conda/bin/prometheus packages/usr/bin/promtool
chmod a+rx "$OUT"
