# Starts a service, waits until it is ready, and runs a probe. All three share one sandbox, and so one loopback.
# The file service.state exists only if the probe never ran, and it says why.
scratch=$1
start=$2
ready=$3
probe=$4

if sh -c "$ready" >/dev/null 2>&1; then
    echo service_foreign >"$scratch/service.state"
    exit 1
fi

echo service_failed >"$scratch/service.state"
(sh -c "$start" >"$scratch/service.log" 2>&1 || : >"$scratch/service.died") &
until sh -c "$ready" >/dev/null 2>&1; do
    if [ -e "$scratch/service.died" ]; then
        exit 1
    fi
    sleep 0.1
done

rm "$scratch/service.state"
sh -c "$probe"
