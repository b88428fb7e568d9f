# shellcheck shell=bash

# What sdks/python/pyproject.toml depends on, up to the newest versions that are tested. An old Python gets older ones.
sdk_packages=('anyio<=4.17.0' 'httpx<=0.29.0' 'pydantic<=2.14.4' 'typing-extensions<=4.16.0')

make_python_tools() {
  python3 -m pip --version || apt_install python3-pip
  python3 -m pip install --target "$1" ruff==0.17.8 mypy==2.5.0 pillow types-python-xlib \
    datamodel-code-generator==0.118.0 unasync==0.6.0 "${sdk_packages[@]}"
}

# The SDK is tested on the oldest Python that it supports, where conda-forge can be reached, and otherwise on the host's.
make_python_for_sdk() {
  if type -P micromamba; then
    micromamba create --yes --always-copy --root-prefix "$2/mamba" --prefix "$1/python" --override-channels --channel conda-forge python=3.10 pip
  else
    python3 -m pip --version || apt_install python3-pip
    mkdir -p "$1/python/bin"
    ln -s "$(type -P python3)" "$1/python/bin/python3"
  fi
  "$1/python/bin/python3" -m pip install --target "$1/packages" pytest==9.2.0 "${sdk_packages[@]}"
}
