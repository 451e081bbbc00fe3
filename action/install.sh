#!/usr/bin/env bash
# Puts stackscan on the job's PATH: a release whose checksum fits, or else a build of this source.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}

# Windows runners give paths with backslashes, which tar would take for escapes.
home="${RUNNER_TEMP//\\//}/stackscan"
mkdir -p "$home/bin"
echo "$home/bin" >>"$GITHUB_PATH"

version=${VERSION:-}
if [[ -z $version && ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  version=$ACTION_REF
fi
if [[ -z $version ]]; then
  exec cargo install --locked --force --path "$GITHUB_ACTION_PATH" --root "$home"
fi

case "$RUNNER_OS $RUNNER_ARCH" in
  "Linux X64") target=x86_64-unknown-linux-musl ;;
  "Linux ARM64") target=aarch64-unknown-linux-musl ;;
  "macOS X64") target=x86_64-apple-darwin ;;
  "macOS ARM64") target=aarch64-apple-darwin ;;
  "Windows X64" | "Windows ARM64") target=x86_64-pc-windows-msvc ;;
  *) fail "stackscan has no release for $RUNNER_OS on $RUNNER_ARCH" ;;
esac

archive="stackscan-$target.tar.gz"
repository="${SERVER_URL%/}/$ACTION_REPOSITORY"
tag="v${version#v}"

# The plain address of a release takes no token, so a private repository needs the GitHub CLI.
download() {
  if [[ -n ${TOKEN:-} ]] && command -v gh >/dev/null; then
    GH_TOKEN=$TOKEN GH_ENTERPRISE_TOKEN=$TOKEN \
      gh release download "$tag" --repo "$repository" --pattern "$1" --clobber
  else
    curl --fail --silent --show-error --location --retry 3 --output "$1" \
      "$repository/releases/download/$tag/$1"
  fi
}

cd "$home"
for file in "$archive" SHA256SUMS; do
  download "$file" || fail "$file of release $tag cannot be downloaded from $repository"
done
# macOS has only the second.
sum=$(sha256sum <"$archive" 2>/dev/null || shasum -a 256 <"$archive")
grep -Fqx "${sum%% *}  $archive" SHA256SUMS || fail "$archive does not fit its checksum"
tar xzf "$archive" -C bin
