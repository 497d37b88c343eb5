# `go test` runs each package's test binary through this script, in the package's folder. Go itself would merge the
# profiles, and so lose which package's tests ran a line.
record=$(mktemp "${0%/*}/package.XXXXXX") || exec "$@"
pwd -P >"$record"

own_profile=
for argument; do
    case $argument in
    -test.coverprofile=*) own_profile=${argument#*=} ;;
    esac
done
if [ -z "$own_profile" ]; then
    binary=$1
    shift
    exec "$binary" "-test.coverprofile=$record.profile" "$@"
fi
"$@"
status=$?
cp "$own_profile" "$record.profile" 2>/dev/null
exit $status
