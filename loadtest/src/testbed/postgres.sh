#!/usr/bin/env bash
# postgres.sh init PASSWORD | serve ADDRESS PORT [FLAG...] | ready PORT
set -e
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
case $1 in
  init)
    echo "$2" >password
    initdb --no-sync --username kilnbox --pwfile password --auth scram-sha-256 data
    echo 'host all all samenet scram-sha-256' >>data/pg_hba.conf
    ;;
  serve) exec postgres -D data -h "$2" -p "$3" -k /tmp -c dynamic_shared_memory_type=sysv "${@:4}" ;;
  ready) pg_isready -h /tmp -p "$2" ;;
  *) exit 2 ;;
esac
