# actionlint from conda-forge.
micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
  --override-channels --channel conda-forge actionlint="$VERSION"

install -t "$OUT" conda/bin/actionlint
