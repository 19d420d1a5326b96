# An S3 server for the tests of backups, and rclone to look into it and to measure against.
micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
  --override-channels --channel conda-forge seaweedfs="$VERSION" rclone
install -t "$OUT" conda/bin/{rclone,weed}
chmod a+rx "$OUT"
