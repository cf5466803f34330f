name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/full.yml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - name: Build the files
        run: >-
          cargo xtask release --tag "$TAG"
          --download-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG"
      - name: Push the image
        if: vars.IMAGE_REPOSITORY
        env:
          IMAGE: ${{ vars.IMAGE_REPOSITORY }}
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          cargo xtask image --push "$IMAGE:$TAG" >target/dist/IMAGE
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" target/dist/* --verify-tag --generate-notes
