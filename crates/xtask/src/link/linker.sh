#!/bin/sh
exec "$RACKWRIGHT_XTASK" link -- "$@"
