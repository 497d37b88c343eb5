# Starts a service, waits until it is ready, and runs a probe. All three share one sandbox, and so one loopback.
# Arguments: a scratch folder, then the start, ready and probe commands.
if sh -c "$3" >/dev/null 2>&1; then
    echo service_foreign >"$1/service.state"
    exit 1
fi
echo service_failed >"$1/service.state"
(sh -c "$2" >"$1/service.log" 2>&1 || : >"$1/service.died") &
until sh -c "$3" >/dev/null 2>&1; do
    [ -e "$1/service.died" ] && exit 1
    sleep 0.1
done
rm "$1/service.state"
sh -c "$4"
