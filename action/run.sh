#!/usr/bin/env bash
# Runs stackscan with $ARGS, writes the job's summary, and ends with stackscan's exit status.
set -euo pipefail

# GitHub drops a summary of more than 1 MiB.
max_summary=1000000

work=$(mktemp -d "${RUNNER_TEMP//\\//}/stackscan.XXXXXX")

# xargs honours quotes and expands nothing, so a branch's name in $ARGS cannot run a command. It
# would eat the backslashes of a Windows path, so they are hidden from it.
text=${ARGS//\\$'\n'/ }
xargs printf '%s\0' <<<"${text//\\/$'\1'}" >"$work/args" || {
  echo "::error::args has a quote that is not closed"
  exit 2
}
words=()
while IFS= read -r -d '' word; do words+=("${word//$'\1'/\\}"); done <"$work/args"

# The report is Markdown unless the arguments choose a format, or ask for something that has none.
format=
previous=
for word in "${words[@]}"; do
  case $previous:$word in
    --format:* | *:--format=*) format=${word#--format=} ;;
    *:--json) format=json ;;
    *:snapshot | *:--install-list | *:--download-list) format=text ;;
  esac
  previous=$word
done
[[ -n $format ]] || words+=(--format markdown)
case $format in
  json | sarif | html) report="$work/report.$format" ;;
  "" | markdown) report="$work/report.md" ;;
  *) report="$work/report.txt" ;;
esac

status=0
stackscan "${words[@]}" >"$report" || status=$?
cat "$report"
printf 'status=%s\nreport=%s\n' "$status" "$report" >>"$GITHUB_OUTPUT"

if [[ ! -s $report ]]; then
  echo "## stackscan: no report, and exit status $status. The step's log says why."
elif [[ $report != *.md ]]; then
  echo "## stackscan: exit status $status. The step's log has the report."
elif (($(wc -c <"$report") > max_summary)); then
  printf '%s\n\n' "This report is cut short. The step's log has all of it."
  # The last line goes, as half a command could do harm.
  head -c "$max_summary" "$report" | sed '$d'
else
  cat "$report"
fi >>"$GITHUB_STEP_SUMMARY"
exit "$status"
