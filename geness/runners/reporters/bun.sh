#!/bin/sh
# Stands in for `bun` during a check. It makes `bun test` write JUnit XML into the folder GENESS_BUN_REPORTS, and go on
# after a failure. Any other subcommand is passed on as it is.

own_folder=${0%/*}
other_folders=${PATH%%"$own_folder:"*}${PATH#*"$own_folder:"}
bun=$(PATH=$other_folders command -v bun) || { echo "bun: not found" >&2 && exit 127; }

# A script that `bun run` starts may call `bun test` in turn, so this folder stays on the PATH.
[ "$1" = test ] || exec "$bun" "$@"
case " $* " in
*" --reporter"*) exec "$bun" "$@" ;;
esac

shift
for argument; do
    shift
    case $argument in
    --bail | --bail=*) ;;
    *) set -- "$@" "$argument" ;;
    esac
done
# The report names files from the working folder. A `bun test` that a test starts is no part of the report.
pwd >"$GENESS_BUN_REPORTS/$$.folder"
PATH=$other_folders exec "$bun" test --reporter=junit --reporter-outfile="$GENESS_BUN_REPORTS/$$.xml" "$@"
