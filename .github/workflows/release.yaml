# A tag such as v0.1.0 publishes the image and the chart, and makes a release with the manifest and the plugin.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ghcr.io
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check that the tag is the version
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
          version=$(cargo metadata --no-deps --format-version 1 | jq --raw-output '.packages[0].version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml says $version."
            exit 1
          fi
          printf '%s\n' "VERSION=$version" "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"

      - name: Build
        run: |
          sudo apt-get update
          sudo apt-get install --yes crossbuild-essential-arm64 maven skopeo
          cargo xtask package --repository "$IMAGE" --output dist \
            --downloads "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"

      - name: Push the image and the chart
        run: |
          skopeo login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all oci-archive:dist/rackwright-image.tar "docker://$IMAGE:$VERSION"
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/rackwright-$VERSION.tgz" "oci://$IMAGE/charts"

      - name: Make the release
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file CHANGELOG.md
