name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
      # So that Windows needs no Visual C++ runtime. Linux with musl is static already.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -Ctarget-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
      - name: Build and pack
        shell: bash
        run: |
          rustup update stable
          rustup target add "$TARGET"
          cargo build --profile dist --locked --target "$TARGET"
          cp "target/$TARGET/dist/stackscan$SUFFIX" .
          ./stackscan testdata/example/out.json --machine testdata/example/machine.json --fail-on never
          tar czf "stackscan-$TARGET.tar.gz" "stackscan$SUFFIX" LICENSE README.md docs
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: stackscan-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum stackscan-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes stackscan-*.tar.gz SHA256SUMS
