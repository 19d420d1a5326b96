# conda-forge's etcd, which is a static executable, where the official image has it.
micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
  --override-channels --channel conda-forge etcd="$VERSION"
install -D -t root/usr/local/bin conda/bin/etcd
layer root
echo '{"Cmd": ["/usr/local/bin/etcd"], "Env": ["PATH=/usr/local/bin"]}' >"$OUT/config.json"
