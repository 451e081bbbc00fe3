#!/usr/bin/env bash
# Runs the action's scripts as a runner would, on a release in a directory. Takes a stackscan binary.
set -euo pipefail

binary=$(realpath "$1")
GITHUB_ACTION_PATH=$(realpath "$(dirname "$0")/..")
RUNNER_TEMP=$(mktemp -d)
trap 'rm -rf "$RUNNER_TEMP"' EXIT
trap 'echo "action/test.sh: line $LINENO failed" >&2' ERR
export GITHUB_ACTION_PATH RUNNER_TEMP RUNNER_OS=Linux RUNNER_ARCH=X64
export GITHUB_PATH=$RUNNER_TEMP/path GITHUB_OUTPUT=$RUNNER_TEMP/output
export GITHUB_STEP_SUMMARY=$RUNNER_TEMP/summary SERVER_URL=file://$RUNNER_TEMP
export ACTION_REPOSITORY=owner/stackscan ACTION_REF=v1.2.3

# Takes the status that the script must end with, and its name.
expect() {
  local status=0
  : >"$GITHUB_STEP_SUMMARY"
  bash "$GITHUB_ACTION_PATH/action/$2.sh" >"$RUNNER_TEMP/log" 2>&1 || status=$?
  [[ $status == "$1" ]] || { cat "$RUNNER_TEMP/log" && false; }
}

release=$RUNNER_TEMP/$ACTION_REPOSITORY/releases/download/$ACTION_REF
mkdir -p "$release"
cd "$release"
archive=stackscan-x86_64-unknown-linux-musl.tar.gz
tar czf "$archive" -C "$(dirname "$binary")" stackscan

printf '%064d  %s\n' 0 "$archive" >SHA256SUMS
expect 1 install
grep -q "does not fit its checksum" "$RUNNER_TEMP/log"
[[ ! -e $RUNNER_TEMP/stackscan/bin/stackscan ]]
sha256sum "$archive" >SHA256SUMS
VERSION=9.9.9 expect 1 install
expect 0 install

# With a token, the GitHub CLI downloads. This one copies the release if it is given the token.
mkdir "$RUNNER_TEMP/tools"
cat >"$RUNNER_TEMP/tools/gh" <<'END'
#!/usr/bin/env bash
[[ $GH_TOKEN == right ]] && cp "${5#file://}/releases/download/$3/$7" .
END
chmod +x "$RUNNER_TEMP/tools/gh"
PATH=$RUNNER_TEMP/tools:$PATH TOKEN=wrong expect 1 install
PATH=$RUNNER_TEMP/tools:$PATH TOKEN=right expect 0 install
PATH=$(tail -n 1 "$GITHUB_PATH"):$PATH

cd "$RUNNER_TEMP"
cp "$GITHUB_ACTION_PATH/testdata/example/out.json" "my state.json"
cp "$GITHUB_ACTION_PATH/testdata/example/machine.json" .
ARGS=$'"my state.json"\n  --machine machine.json' expect 1 run
grep -q "plugin-shadowed" "$GITHUB_STEP_SUMMARY"
grep -qx "status=1" "$GITHUB_OUTPUT"
ARGS="'my state.json' --machine none --only 'aws@<6.0.0'" expect 0 run
ARGS="\$(touch planted) ; touch planted --machine none" expect 3 run
[[ ! -e planted ]]
cp "my state.json" 'D:\a\b.json'
ARGS=$'D:\\a\\b.json \\\n--machine none' expect 0 run
ARGS="'my state.json' --machine machine.json --format sarif" expect 1 run
grep -q '"ruleId": "plugin-shadowed"' "$(sed -n 's/^report=\(.*sarif\)$/\1/p' "$GITHUB_OUTPUT")"
ARGS="snapshot 'my state.json' --machine none -o snapshot.json" expect 0 run
ARGS="--no-such-flag" expect 2 run
grep -q "no report" "$GITHUB_STEP_SUMMARY"
ARGS="'my state.json" expect 2 run
echo "The action's scripts pass."
