# shellcheck shell=bash
# Other people's clients, against which the benchmark measures desktops.

make_desktop_clients() {
  npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --save-exact @e2b/desktop@2.4.0 playwright-core@1.66.1
}
