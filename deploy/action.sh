#!/usr/bin/env bash
# The working step of action.yml: vets $TARGET, writes the job summary and the outputs, and exits as cordon did.
set -euo pipefail

if [[ $MODE != analyze && $MODE != scan ]]; then
    echo "::error::mode must be analyze or scan"
    exit 2
fi
work=$(mktemp -d "$RUNNER_TEMP/cordon.XXXXXX")
judging=(--fail-on "$FAIL_ON" --ignore "$IGNORE")
extra=()
while IFS= read -r line; do
    [[ -z $line ]] || extra+=("$line")
done <<<"$ARGUMENTS"

# The report quotes the server, whose words the runner must not take for workflow commands.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
cordon "$MODE" "$TARGET" --run-dir "$work/run" --output "$work/cordon.sarif" "${judging[@]}" "${extra[@]}" || status=$?
echo "::$token::"

if [[ -s $work/cordon.sarif ]]; then
    cordon report "$work/run" --format markdown "${judging[@]}" >"$work/summary.md" || true
    cat "$work/summary.md" >>"$GITHUB_STEP_SUMMARY"
    {
        echo "verdict=$(sed -n '1s/^## cordon: //p' "$work/summary.md")"
        echo "run-dir=$work/run"
        echo "sarif=$work/cordon.sarif"
    } >>"$GITHUB_OUTPUT"
fi
if [[ $status == 3 && $ALLOW_INCOMPLETE == true ]]; then
    echo "::warning::The run was incomplete. The job summary says what was not seen."
    exit 0
fi
exit "$status"
