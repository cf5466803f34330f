name: Tools
description: Installs the toolchain that Cargo.toml names and micromamba, and lets the lab use KVM

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt,rust-src
        rustup default "$version"
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - shell: bash
      run: test ! -e /dev/kvm || sudo chmod a+rw /dev/kvm
