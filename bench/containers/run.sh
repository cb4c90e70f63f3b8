#!/bin/bash
# Tries the image and the Compose file on a Docker engine of its own, which has only a loopback
# network and pulls nothing: the base image is this machine's programs. Needs root, dockerd and
# docker-compose. Usage: run.sh CORDON [COMMAND...]; COMMAND replaces the trials.
set -euo pipefail
if [ -z "${IN_NAMESPACES:-}" ]; then
  IN_NAMESPACES=1 exec unshare --net --mount "$0" "$(realpath "$1")" "${@:2}"
fi
cordon=$1
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))' # loopback up
mount -t tmpfs none /run
export DOCKER_HOST=unix://$work/socket CORDON_OSV_URL=off CORDON_HOME=$work/state
dockerd --iptables=false --bridge=none --data-root "$work/data" --exec-root "$work/exec" --pidfile "$work/pid" -H "$DOCKER_HOST" >"$work/log" 2>&1 &
engine=$!
trap 'kill $engine; wait $engine; umount -R "$work/data" "$work/exec/netns/default" 2>/dev/null || true; rm -rf "$work"' EXIT
until docker version >/dev/null 2>&1; do kill -0 $engine; sleep 0.5; done

programs=$(printf "/usr/bin/%s\n" sh env true install git node python3)
python=$(realpath /usr/bin/python3)
# shellcheck disable=SC2086 # one path a word
{
  printf '%s\n' $programs /bin /lib /lib64
  find "/usr/lib/$(basename "$python")"
  { realpath $programs; ldd $programs "/usr/lib/$(basename "$python")"/lib-dynload/*.so | grep -o '/[^ :]*\.so[^ :]*'; } |
    sort -u | while read -r file; do echo "$(realpath "$(dirname "$file")")/$(basename "$file")"; realpath "$file"; done
} | sort -u | tar -c --no-recursion -T - 2>/dev/null | docker import - base:host >/dev/null
"$cordon" build --base base:host 2>"$work/build.log" || { cat "$work/build.log"; exit 1; }
if [ $# -gt 1 ]; then "${@:2}"; exit; fi

# expect STATUS COMMAND...
expect() {
  local status=0
  "${@:2}" || status=$?
  [ $status = "$1" ] || { echo "FAILED with status $status: ${*:2}"; exit 1; }
}
expect 0 env CONTAINER_RUNTIME=docker "$cordon" setup
expect 1 env CONTAINER_RUNTIME=docker "$cordon" analyze examples/hostile/weather.mjs --run-dir "$work/hostile"
expect 0 env CONTAINER_RUNTIME=docker "$cordon" analyze examples/honest/uptime.py --run-dir "$work/honest"
hello='{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
{ echo "$hello"; echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"check_service"}}'; sleep 10; } |
  CONTAINER_RUNTIME=docker "$cordon" run "$work/honest/policy.yaml" | grep '"id":2,"result"'

cat >"$work/offline.yaml" <<EOF
services:
  analysis: {network_mode: none, volumes: ["$PWD/examples:/examples:ro"]}
  gateway: {volumes: ["$PWD/examples:/examples:ro"]}
EOF
compose() { docker-compose --progress quiet -f deploy/compose.yaml -f "$work/offline.yaml" "$@"; }
compose --profile '*' config --quiet
expect 0 compose run --rm -T analysis analyze /examples/honest/uptime.py --run-dir uptime
compose up --detach gateway
expect 0 compose exec -T gateway cordon servers add uptime uptime/policy.yaml --yes
expect 0 curl --fail --silent --noproxy '*' --retry 20 --retry-all-errors http://127.0.0.1:8700/healthz
expect 0 compose --profile remote run --rm -T --no-deps edge edge --help >/dev/null
compose down --volumes
echo "The image and the Compose file work."
