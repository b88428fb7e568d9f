# shellcheck shell=bash

make_python_tools() {
  python3 -m pip --version || apt_install python3-pip
  python3 -m pip install --target "$1" ruff==0.17.8 mypy==2.5.0 pillow types-python-xlib
}
