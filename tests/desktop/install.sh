# shellcheck shell=bash

make_e2b_desktop() {
  python3 -m pip --version || apt_install python3-pip
  python3 -m pip install --target "$1" e2b-desktop==2.7.2
}
