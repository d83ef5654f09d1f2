#!/usr/bin/env bash
# Photographs the demo for the README. Needs tmux, xterm, xvfb, x11-apps, netpbm and fonts-dejavu-core.
# usage: xvfb-run -a -s '-screen 0 1600x900x24' assets/screenshot.sh
set -euo pipefail
cd "$(dirname "$0")/.."
SURFCON_DATA=$(mktemp -d)
export SURFCON_DATA LANG=C.UTF-8
keys() { tmux -S "$SURFCON_DATA/tmux" send-keys "$@" && sleep 1; }

xterm -geometry 132x26+0+0 -fa 'DejaVu Sans Mono' -fs 11 -bg '#1c1e26' -fg '#dcdfe4' -b 8 -bw 0 \
    -xrm '*color4: #61afef' -xrm '*color5: #c678dd' -xrm '*color6: #56b6c2' -xrm '*color2: #98c379' -xrm '*color1: #e06c75' \
    -e tmux -S "$SURFCON_DATA/tmux" -f /dev/null new-session target/release/surfcon \; set status off &
sleep 3
keys 'viatmin c' Enter
keys j
xwd -root -silent | xwdtopnm | pnmcrop -black | pamdepth 255 | pnmtopng >assets/screenshot.png
keys q
wait
rm -r "$SURFCON_DATA"
