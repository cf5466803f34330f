name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/full.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - run: >-
          cargo xtask release --tag "$TAG"
          --download-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG"
      - run: cargo xtask image
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            target/dist
            target/podvitals-image.tar

  # The archives are cross-compiled, so each runs on its own platform before any is published.
  run:
    needs: build
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
          - {platform: windows-amd64, runner: windows-2025}
          - {platform: windows-arm64, runner: windows-11-arm}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
      - shell: bash
        run: |
          tar -xzf dist/podvitals-*-${{ matrix.platform }}.tar.gz
          ./podvitals --version
          ./kubectl-vitals replay tests/recordings/oom-at-limit.jsonl | grep oom_limit

  publish:
    needs: [test, run]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Push the image
        if: vars.IMAGE_REPOSITORY
        env:
          IMAGE: ${{ vars.IMAGE_REPOSITORY }}
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          skopeo login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          skopeo copy --all --retry-times 2 --digestfile digest oci-archive:podvitals-image.tar "docker://$IMAGE:$TAG"
          echo "$IMAGE:$TAG@$(cat digest)" >dist/IMAGE
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$TAG" dist/* --verify-tag --generate-notes
