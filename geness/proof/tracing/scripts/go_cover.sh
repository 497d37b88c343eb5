# The wrapper around `go test` reads this, with the test's arguments as its own and all its flags in $own_flags.
# It adds the flags that have each package's tests leave a coverage profile in GENESS_GO_PROFILES, and notes in a file's
# name which packages those profiles cover.

case $own_flags in
*-exec[=\ ]* | *-fuzz[=\ ]* | *-bench[=\ ]* | *" -c "* | *-toolexec* | *-overlay*)
    : >"$GENESS_GO_PROFILES/untraced"
    return
    ;;
*-coverpkg*) : >"$GENESS_GO_PROFILES/the-projects-choice" ;;
*-cover*) : >"$GENESS_GO_PROFILES/own-package-only" ;;
*)
    case $(go env GOVERSION) in
    "" | go1.1[0-9] | go1.1[0-9][!0-9]*)
        # These link every covered package into every test, where its `init` would run.
        : >"$GENESS_GO_PROFILES/own-package-only"
        set -- -cover "$@"
        ;;
    *)
        # Some toolchains lack the tool that Go needs for a covered package with no tests.
        go tool -n covdata >/dev/null 2>&1 || { : >"$GENESS_GO_PROFILES/untraced" && return; }
        set -- "-coverpkg=$GENESS_GO_PACKAGES" "$@"
        ;;
    esac
    ;;
esac
set -- "-exec=sh '$GENESS_GO_PROFILES/go_profile.sh'" "$@"
