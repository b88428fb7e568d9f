# shellcheck shell=bash disable=SC2154 # $base comes from the caller.
# The `code-interpreter` image: `base` with numpy, pandas and matplotlib, and a Python kernel that is started ahead.

make_code_interpreter() {
  local out=$1 root=$2/root
  extend_image "$base" "$2" "python3-numpy python3-pandas python3-matplotlib" "python3 -c 'import matplotlib.pyplot'"
  pack_image "$root" "$out"
  node -e '
    const image = JSON.parse(fs.readFileSync(process.argv[1]));
    const kernel = "[__import__(name) for name in (\"numpy\", \"pandas\", \"matplotlib.pyplot\")] and None";
    console.log(JSON.stringify({ ...image, kernel }));' "$base/image.json" >"$out/image.json"
}
