# shellcheck shell=bash disable=SC2154 # $base comes from the caller, and is the `browser` image.
# The `desktop` image: `browser` with a panel, a terminal and a file manager, and what E2B's desktop clients start for themselves.

make_desktop() {
  local out=$1 root=$2/root
  local own="tint2 pcmanfm lxterminal mousepad adwaita-icon-theme adwaita-icon-theme-legacy librsvg2-common"
  local e2b="xvfb x11-utils xdotool scrot x11vnc novnc net-tools libgtk-3-bin dbus-x11 \
    xfce4-session xfwm4 xfdesktop4 xfce4-panel xfce4-settings xfce4-terminal thunar"
  extend_image "$base" "$2" "$own $e2b" "ln -s /usr/share/novnc /opt/noVNC"
  pack_with_screen "$root" "$out" desktop
}
